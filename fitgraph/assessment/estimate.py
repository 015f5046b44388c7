"""The nested estimate: each outer fold, scored by the model that its own study chose."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..core.arrays import Array
from ..fitting.schedule import Part
from ..fitting.workspace import Job, Workspace
from ..model.decision import calibrate
from ..planning.problem import Problem, truth_of
from ..scoring.intervals import Gain, Interval, Spread, interval
from ..scoring.scorer import Scorer
from ..scoring.tails import allow_for_tails
from ..scoring.unsteady import Unsteadiness
from ..search.choice import Choice, Pick, best_trial, lags
from ..search.nested import Outcome, Searched
from ..search.session import Session
from .baseline import Baseline, baselines_for, best_baseline
from .predictions import Predictions

_SIGNIFICANCE = 0.05
# The inner best is the best of many, so its bar for signal is high, and higher where it overrules the outer folds.
_INNER_ALONE, _INNER_BESIDE_OUTER = _SIGNIFICANCE / 10, _SIGNIFICANCE / 100
# The next three were chosen for coverage in simulation (benchmarks/coverage.py).
_UNSTEADY = 0.5  # a gap between two studies' losses counts as a standard error of this share of it
_STEPS = 1.5  # the final model may be this many steps of learning better than the outer folds' models
_SKEW = 2  # under heavy tails, the samples that lack the largest losses also understate the skew


@dataclass(frozen=True)
class Assessment:
    """A model's score in every metric that suits the task, beside the baselines."""

    scored: Predictions
    intervals: dict[str, Interval]
    spreads: dict[str, Spread]
    baselines: dict[str, Baseline]  # the best constant and, in time order, the naive forecasts
    baseline: Baseline  # the best of them on the development rows


@dataclass(frozen=True)
class Standing:
    family: str
    score: float
    behind: Gain  # what the whole procedure gains over this family alone
    chosen: int  # outer folds that chose it
    is_tie: bool
    trials: int  # the fewest that an outer study gave it


@dataclass(frozen=True)
class Estimate:
    validated: Assessment  # by the outer folds, or without them by the final study's own splits
    is_nested: bool
    leaderboard: list[Standing]
    columns_used: dict[str, int]  # outer folds that kept each column
    has_signal: bool  # whether the model clearly beats the baseline
    unsteadiness: Unsteadiness | None = None  # in time order


def assess(
    problem: Problem,
    scored: Predictions,
    adjust: Callable[[Scorer, float, Spread], Spread] | None,
    unsteadiness: Unsteadiness | None,
    baseline: str | None = None,
) -> Assessment:
    """`baseline` is the title of the one to compare with, if that is not the best on these rows."""
    intervals, spreads = {}, {}
    for scorer in problem.scorer.suited(problem.data.y):
        if np.isfinite((measured := scored.measure(scorer)).value):
            value, spread = float(measured.value), Spread.of(scorer, measured, scored.truth)
            spread = spreads[scorer.name] = allow_for_tails(scorer, value, spread, scored.predictions, scored.truth)
            spread = adjust(scorer, value, spread) if adjust else spread
            spread = unsteadiness.widen(scorer, spread, len(scored.splits)) if unsteadiness else spread
            intervals[scorer.name] = interval(scorer, value, spread)
    baselines = baselines_for(problem, scored.splits, scored.truth)
    best = baseline if baseline in baselines else next(iter(baselines))
    return Assessment(scored, intervals, spreads, baselines, baselines[best])


def _unsteadiness(problem: Problem, scored: Predictions) -> Unsteadiness | None:
    if not problem.timeline:
        return None
    persistence = 0.0 if problem.data.classes else _persistence(problem.timeline.times, scored)
    return Unsteadiness.of(*scored.by_fold(problem, problem.scorer.usual), persistence)


def _persistence(times: Array, scored: Predictions) -> float:
    """The share of a fold's squared error that a line in time explains, and that would so last into the next period."""
    errors, shares = scored.truth.y - scored.predictions, []
    for split, edges in zip(scored.splits, pairwise(scored.truth.edges)):
        fold, line = errors[slice(*edges)], np.vander(times[split.scored], 2)
        line[:, 0] -= line[:, 0].mean()
        fitted = line @ np.linalg.lstsq(line, fold)[0]
        of_pure_noise = 2 / len(fold)  # what a line's two terms explain anyway
        shares.append((fitted**2).sum() / max(fold @ fold, 1e-300) - of_pure_noise)
    return max(0.0, float(np.mean(shares)))


def nested_estimate(session: Session, searched: Searched) -> Estimate:
    plan, final, scorer = session.plan, searched.final, session.plan.problem.scorer
    splits = [study.outer for study in plan.outer if study.outer] or session.validators[-1].study.splits
    parts = [validator.outer for validator in session.validators if validator.outer] or session.validators[-1].parts
    truth = truth_of(plan.problem, [split.scored for split in splits])
    started: dict[tuple[str, int, str], Callable[[], Array]] = {}

    def start(pick: Pick, part: Part, place: int) -> Callable[[], Array]:
        trial, known = pick.trial, pick.trial.outer
        if known is not None and pick.point == trial.best:
            return lambda: known
        if (key := (trial.candidate.key, pick.point, f"{place} {part.training_set.key}")) not in started:
            started[key] = session.evaluator.predictions(trial.candidate, part, pick.point)
        return started[key]

    def score(choices: list[Choice], parts: list[Part] = parts) -> Predictions:
        waits = [
            [(pick, start(pick, parts[place], place)) for pick in choice.picks] for place, choice in enumerate(choices)
        ]
        predictions = [
            choice.combine((calibrate(wait(), pick.calibration, scorer.classes) for pick, wait in own), scorer.classes)
            for choice, own in zip(choices, waits)
        ]
        answers = [choice.decision.answer(own, scorer.classes) for choice, own in zip(choices, predictions)]
        return Predictions(splits, np.concatenate(predictions), np.concatenate(answers), truth)

    if not searched.outer:
        scored = score([final.choice] * len(splits))
        unsteadiness = _unsteadiness(plan.problem, scored)
        validated = assess(plan.problem, scored, None, unsteadiness)
        return Estimate(validated, False, [], {}, _inner_signal(final) < _INNER_ALONE, unsteadiness)

    chosen = [outcome.choice for outcome in searched.outer]
    scored = score(chosen)
    leaderboard, on_the_sample = [], session.outer_parts_on_the_sample()
    for family in final.by_family:
        if all(family in outcome.by_family for outcome in searched.outer):
            is_behind = lags(scorer.loss(final.by_family[family].score), scorer.loss(final.best_single.score))
            own_parts = on_the_sample if on_the_sample and is_behind else parts
            alone = score([outcome.by_family[family] for outcome in searched.outer], own_parts)
            times = sum(outcome.best_single.family == family for outcome in searched.outer)
            value, behind = alone.score(scorer), scored.compare(alone, scorer)
            is_tie = behind.is_tie(scorer.power * min(scorer.loss(value), scorer.loss(value) - behind.size))
            trials = min(len(outcome.search.families[family].trials) for outcome in searched.outer)
            leaderboard.append(Standing(family, value, behind, times, is_tie, trials))
    leaderboard.sort(key=lambda standing: scorer.loss(standing.score))

    unsteadiness = _unsteadiness(plan.problem, scored)
    validated = assess(plan.problem, scored, _FinalModel.of(scorer, searched, scored.score(scorer)).widen, unsteadiness)
    # One wild early fold can drown the outer evidence.
    has_signal = (
        _signal(scorer, scored, validated.baseline.scored) < _SIGNIFICANCE or _inner_signal(final) < _INNER_BESIDE_OUTER
    )
    return Estimate(validated, True, leaderboard, _columns_used(session, searched, parts), has_signal, unsteadiness)


def _signal(scorer: Scorer, scored: Predictions, baseline: Predictions) -> float:
    """The chance of beating the baseline by this much without any signal."""
    # Under these, a constant is unbeatable or else beaten by a random order, so the order itself is judged.
    by_the_order = scorer.metric.ranks or scorer.name in ("precision", "recall") or (scorer.classes and scorer.is_own)
    if not by_the_order and not (scorer.metric.on_labels and scorer.has_own_cut_off):
        return scored.compare(baseline, scorer).p_value
    scorer = replace(scorer, name="roc_auc")
    measured = scored.measure(scorer)
    spread = Spread.of(scorer, replace(measured, value=np.array(0.5)), scored.truth)
    return Gain(float(measured.value) - 0.5, spread.error, spread.units).p_value


def _inner_signal(final: Outcome) -> float:
    validator, best = final.search.validator, best_trial(final.search.trials)
    assert best.predictions is not None
    splits, answers = (
        validator.study.splits,
        best.decision.at(best.best).answer(best.predictions, validator.scorer.classes),
    )
    baseline = best_baseline(validator.problem, splits, validator.truth)
    return _signal(validator.scorer, Predictions(splits, best.predictions, answers, validator.truth), baseline.scored)


@dataclass(frozen=True)
class _FinalModel:
    """The outer folds score models trained on fewer rows than the final one, at which the interval aims.

    The outer studies train on one fold fewer than the final study, so the gap between their losses is one `step` of
    learning. That gap, and the final study's `optimism`, also show how unsteady fits are. Both are shares of the loss.
    """

    step: float
    optimism: float

    @classmethod
    def of(cls, scorer: Scorer, searched: Searched, nested: float) -> _FinalModel:
        final = scorer.loss(searched.final.choice.score)

        def share(score: float) -> float:
            gap = (scorer.loss(score) - final) / max(final, 1e-300)
            return float(np.clip(gap, -1, 1)) / scorer.power

        inner = float(np.mean([outcome.choice.score for outcome in searched.outer]))
        return cls(step=share(inner), optimism=share(nested))

    def widen(self, scorer: Scorer, value: float, spread: Spread) -> Spread:
        """For any metric, not only the one that selects."""
        scale = scorer.loss(value) * scorer.power
        step, optimism = self.step * scale, self.optimism * scale
        error = float(np.linalg.norm([spread.error, _UNSTEADY * step, _UNSTEADY * optimism]))
        return replace(spread, error=error, skew=_SKEW * spread.skew, better=_STEPS * max(0, step))


def _used(workspace: Workspace, job: Job, point: int) -> Array | None:
    return workspace.member(job, point).columns_used()


def _columns_used(session: Session, searched: Searched, parts: list[Part]) -> dict[str, int]:
    def selects(pick: Pick) -> bool:
        return pick.trial.candidate.selects_columns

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
