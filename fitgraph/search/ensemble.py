"""A weighted, calibrated average of a study's best models, chosen on the study's own predictions."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..model.decision import Decision, calibrate
from ..scoring.class_metrics import log_loss_of
from ..scoring.intervals import Gain
from ..scoring.scorer import Scorer
from ..scoring.temperature import inverse_temperature
from .choice import Choice, Pick, best_trial, merit
from .trial import Trial, Validator

# Members are drawn this many times, with replacement. On public tables, more draws or members gained under 0.1%.
_DRAWS, _MOST_MEMBERS = 20, 6
_CLEAR_GAIN = 0.002  # of the loss; less is not worth shipping several models for
# On few rows, the shares and the temperature fit noise. Trusting them by half lowered the held-out loss by 2% on
# samples of 156 rows from seven public tables. The caution falls to nothing as the rows grow.
_MOST_CAUTION, _ENOUGH_ROWS = 2 / 3, 600
_TIE_ERRORS = 2  # standard errors


def ensemble(validator: Validator, trials: list[Trial]) -> Choice | None:
    """None where the best trial alone does as well."""
    scorer, truth = validator.scorer, validator.truth
    picks, predictions = [], []
    for trial in sorted(trials, key=merit):  # of equally good ones, the simplest is drawn
        if trial.predictions is not None:
            picks.append(Pick(trial, trial.best, temperature=_temperature(validator, trial.predictions)))
            predictions.append(calibrate(trial.predictions, picks[-1].temperature, scorer.classes))

    def average(shares: dict[int, float], caution: float = 0) -> Choice:
        members = [predictions[place] for place in shares]
        choice = Choice([replace(picks[place], share=share) for place, share in shares.items()], Decision(), np.nan)
        # An average is less sure than its members.
        if len(members) > 1 and (factor := _temperature(validator, choice.combine(members, scorer.classes))):
            choice = replace(choice, temperature=factor ** (1 - caution))
        combined = choice.combine(members, scorer.classes)
        decision = scorer.tune(combined[None], truth).at(0)
        return replace(choice, decision=decision, score=float(scorer.measure(combined, decision, truth).value))

    shares = _greedy_shares(*_guide(validator, np.array(predictions)))
    greedy = average(shares)
    if not scorer.loss(greedy.score) < (1 - _CLEAR_GAIN) * best_trial(trials).loss:
        return None
    if (caution := _MOST_CAUTION * (1 - len(validator.study.rows) / _ENOUGH_ROWS)) <= 0:
        return greedy
    return average(_evened_out(shares, _as_good_as_the_best(validator, predictions), caution), caution)


def _as_good_as_the_best(validator: Validator, predictions: list[Array]) -> list[int]:
    """The places of the leading models that these rows cannot tell from the best."""
    scorer, truth = _smooth_scorer(validator), validator.truth
    measured = [scorer.measure(one, scorer.tune(one[None], truth).at(0), truth) for one in predictions]
    best, *others = np.argsort([scorer.loss(one.value) for one in measured], kind="stable")[:_MOST_MEMBERS].tolist()
    leads = {place: Gain.of(scorer, measured[best], measured[place], truth) for place in others}
    # Strictly less, which leaves out a model that predicts just what the best does.
    return [best, *(place for place, lead in leads.items() if lead.size < _TIE_ERRORS * lead.error)]


def _evened_out(shares: dict[int, float], tied: list[int], caution: float) -> dict[int, float]:
    """The shares, moved by `caution` towards equal ones for the `tied` models. The largest comes first."""
    mixed = {
        place: (1 - caution) * shares.get(place, 0) + caution * (place in tied) / len(tied)
        for place in (*shares, *tied)
    }
    kept = sorted(mixed, key=mixed.__getitem__, reverse=True)[:_MOST_MEMBERS]
    return {place: mixed[place] / sum(mixed[other] for other in kept) for place in kept}


def _smooth_scorer(validator: Validator) -> Scorer:
    """Picking by a count of mistakes would mostly fit noise."""
    return validator.scorer.smooth if validator.scorer.metric.on_labels else validator.scorer


def _temperature(validator: Validator, predictions: Array) -> float | None:
    """None for a number, and where it would gain nothing."""
    scorer, truth = validator.scorer.usual, validator.truth
    if not scorer.classes:
        return None
    factor = inverse_temperature(predictions, truth)
    tempered = calibrate(predictions, factor, scorer.classes)
    before, after = (scorer.measure(one, Decision(), truth).value for one in (predictions, tempered))
    return factor if after < before else None


def _guide(validator: Validator, stack: Array) -> tuple[Array, Callable[[Array], Array]]:
    """What of the models' predictions to average, and the loss of each of several such averages."""
    scorer, truth = _smooth_scorer(validator), validator.truth
    if scorer.name == "log_loss" and scorer.classes > 2:  # it reads only the true class, which saves most of the time
        return stack[:, np.arange(len(truth.y)), truth.y], lambda shares: log_loss_of(shares) @ truth.shares
    return stack, lambda averages: scorer.loss(scorer.measure(averages, scorer.tune(averages, truth), truth).value)


def _greedy_shares(stack: Array, loss: Callable[[Array], Array]) -> dict[int, float]:
    """Each member's place in the stack, and its share, the largest first. Each draw adds the model that helps most."""
    drawn: list[int] = []
    total, least, kept = np.zeros_like(stack[0]), np.inf, 1
    for size in range(1, _DRAWS + 1):
        allowed = np.arange(len(stack)) if len(set(drawn)) < _MOST_MEMBERS else np.unique(drawn)
        losses = np.nan_to_num(loss((total + stack[allowed]) / size), nan=np.inf)
        drawn.append(int(allowed[losses.argmin()]))
        total += stack[drawn[-1]]
        if losses.min() < least * (1 - _CLEAR_GAIN / _DRAWS):
            least, kept = losses.min(), size
    return {place: times / kept for place, times in Counter(drawn[:kept]).most_common()}
