"""The nested estimate: each outer fold, scored by the model that its own study chose."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .baseline import constant_predictions, last_values
from .model.arrays import Array
from .model.decision import sharpen
from .planning.problem import Problem
from .scoring.intervals import Gain, Interval, Spread, interval
from .scoring.metrics import Measured, Truth
from .scoring.scorer import Scorer
from .search.choice import Choice, Pick, best_trial
from .search.nested import Outcome, Searched
from .search.schedule import Part
from .search.session import Session
from .search.trial import truth_of
from .search.workspace import Job, Workspace
from .splits.schemes import Split

_CHANCE = 0.05


@dataclass(frozen=True)
class Scored:
    """Predictions for the scored rows of some splits, split after split."""

    splits: list[Split]
    predictions: Array
    answers: Array
    truth: Truth

    def measure(self, scorer: Scorer) -> Measured:
        return scorer.measure_answers(self.predictions, self.answers, self.truth)

    def gain_over(self, other: "Scored", scorer: Scorer) -> Gain:
        return Gain.of(scorer, self.measure(scorer), other.measure(scorer), self.truth)


@dataclass(frozen=True)
class Assessment:
    """A model's score in every metric that suits the task, beside the baselines."""

    scored: Scored
    intervals: dict[str, Interval]
    spreads: dict[str, Spread]
    constant: Scored
    baseline: float
    last_value: float | None


@dataclass(frozen=True)
class Standing:
    family: str
    score: float
    behind: Gain  # what the whole procedure gains over this family alone
    chosen: int  # outer folds that chose it


@dataclass(frozen=True)
class Estimate:
    validated: Assessment  # by the outer folds, or without them by the final study's own splits
    is_nested: bool
    leaderboard: list[Standing]
    columns_used: dict[str, int]  # outer folds that kept each column
    has_signal: bool  # whether the model clearly beats a constant


def assess(
    problem: Problem, scored: Scored, adjust: Callable[[Scorer, float, Spread], Spread] | None = None
) -> Assessment:
    intervals, spreads = {}, {}
    for scorer in problem.scorer.suited():
        if np.isfinite((measured := scored.measure(scorer)).value):
            spread = spreads[scorer.name] = Spread.of(scorer, measured, scored.truth)
            value = float(measured.value)
            intervals[scorer.name] = interval(scorer, value, adjust(scorer, value, spread) if adjust else spread)
    constant = Scored(scored.splits, *constant_predictions(problem, scored.splits), scored.truth)
    last = last_values(problem, scored.splits)
    last_value = None if last is None else float(problem.scorer.measure_answers(last, last, scored.truth).value)
    return Assessment(scored, intervals, spreads, constant, float(constant.measure(problem.scorer).value), last_value)


def nested_estimate(session: Session, searched: Searched) -> Estimate:
    plan, final, scorer = session.plan, searched.final, session.plan.problem.scorer
    splits = [study.outer for study in plan.outer if study.outer] or session.judges[-1].study.splits
    parts = [judge.outer for judge in session.judges if judge.outer] or session.judges[-1].parts
    truth = truth_of(plan.problem, [split.scored for split in splits])
    started: dict[tuple[str, int, int], Callable[[], Array]] = {}

    def start(pick: Pick, place: int) -> Callable[[], Array]:
        trial, known = pick.trial, pick.trial.outer
        if known is not None and pick.point == trial.best:
            return lambda: known
        if (key := (trial.candidate.key, pick.point, place)) not in started:
            started[key] = session.evaluator.predictions(trial.candidate, parts[place], pick.point)
        return started[key]

    def score(choices: list[Choice]) -> Scored:
        waits = [[(pick, start(pick, place)) for pick in choice.picks] for place, choice in enumerate(choices)]
        predictions = [
            np.sum([pick.share * sharpen(wait(), pick.sharpness, scorer.classes) for pick, wait in picks], axis=0)
            for picks in waits
        ]
        answers = [choice.decision.answer(own, scorer.classes) for choice, own in zip(choices, predictions)]
        return Scored(splits, np.concatenate(predictions), np.concatenate(answers), truth)

    if not searched.outer:
        validated = assess(plan.problem, score([final.choice] * len(splits)))
        return Estimate(validated, False, [], {}, _inner_signal(final) < _CHANCE / 10)

    chosen = [outcome.choice for outcome in searched.outer]
    scored = score(chosen)
    leaderboard = []
    for family in final.by_family:
        if all(family in outcome.by_family for outcome in searched.outer):
            alone = score([outcome.by_family[family] for outcome in searched.outer])
            times = sum(outcome.best_single.family == family for outcome in searched.outer)
            leaderboard.append(
                Standing(family, float(alone.measure(scorer).value), scored.gain_over(alone, scorer), times)
            )
    leaderboard.sort(key=lambda standing: scorer.loss(standing.score))

    scores = (np.mean([choice.score for choice in chosen]), final.choice.score, scored.measure(scorer).value)
    validated = assess(plan.problem, scored, partial(_for_the_final_model, scorer, *map(scorer.loss, scores)))
    # One wild early fold can drown the outer evidence. The inner best is the best of many, so its bar is high.
    has_signal = _signal(scorer, scored, validated.constant) < _CHANCE or _inner_signal(final) < _CHANCE / 100
    return Estimate(validated, True, leaderboard, _columns_used(session, searched, parts), has_signal)


def _signal(scorer: Scorer, scored: Scored, constant: Scored) -> float:
    """The chance of beating the constant by this much without any signal."""
    if not scorer.metric.ranks:
        return scored.gain_over(constant, scorer).chance
    scorer = replace(scorer, name="roc_auc")  # in average precision, even a random order beats a constant
    measured = scored.measure(scorer)
    spread = Spread.of(scorer, replace(measured, value=np.array(0.5)), scored.truth)
    return Gain(float(measured.value) - 0.5, spread.error, spread.units).chance


def _inner_signal(final: Outcome) -> float:
    judge, best = final.search.judge, best_trial(final.search.trials)
    assert best.predictions is not None
    splits, answers = judge.study.splits, best.decision.at(best.best).answer(best.predictions, judge.scorer.classes)
    constant = Scored(splits, *constant_predictions(judge.problem, splits), judge.truth)
    return _signal(judge.scorer, Scored(splits, best.predictions, answers, judge.truth), constant)


def _for_the_final_model(
    selector: Scorer, inner: float, final: float, nested: float, scorer: Scorer, value: float, spread: Spread
) -> Spread:
    """The outer folds score models trained on fewer rows than the final one, at which the interval aims.

    The outer studies train on one fold fewer than the final study, so the gap between their losses
    is one step of learning. That gap, and the final study's optimism, also show how unsteady fits are.
    """
    squared = [name in ("mse", "r2") for name in (scorer.name, selector.name)]
    scale = scorer.loss(value) * 2.0 ** (squared[0] - squared[1])
    step, optimism = np.clip(np.array([inner - final, nested - final]) / max(final, 1e-300), -1, 1) * scale
    error = float(np.linalg.norm([spread.error, step / 2, optimism / 2]))
    # Under heavy tails, the samples that lack the largest losses also understate the skew.
    return replace(spread, error=error, skew=2 * spread.skew, better=1.5 * max(0, step))


def _used(workspace: Workspace, job: Job, point: int) -> Array | None:
    return workspace.member(job, point).columns_used()


def _columns_used(session: Session, searched: Searched, parts: list[Part]) -> dict[str, int]:
    def selects(pick: Pick) -> bool:
        return "features" in pick.params or pick.family == "lasso" or bool(pick.params.get("l1_ratio"))

    picks = [outcome.best_single.picks[0] for outcome in searched.outer]
    if not any(map(selects, [*picks, searched.final.best_single.picks[0]])):
        return {}
    runner, names = session.evaluator.runner, session.plan.data.schema.names
    waits = [
        runner.submit(part.training_set.key, _used, Job(pick.trial.candidate, part.training_set), pick.point)
        if selects(pick)
        else lambda: None
        for pick, part in zip(picks, parts)
    ]
    counts = np.zeros(len(names), dtype=int)
    for wait in waits:
        counts[slice(None) if (used := wait()) is None else used] += 1
    return {names[index]: int(counts[index]) for index in np.argsort(-counts, kind="stable") if counts[index]}
