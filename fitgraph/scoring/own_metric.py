"""A scikit-learn scorer, or any function of the truth and the predictions, as a metric."""

import inspect
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from math import ceil, floor, isclose, log10
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils import ClassifierTags

from ..core.arrays import Array, one_hot, spaced
from ..core.errors import InputError, describe_failure
from ..core.findings import Finding
from ..families.spaces.requests import imported
from ..tables.target import Target
from .measured import Case, Measured, Truth
from .metrics import METRICS, Metric

# A standard error from these is good to 7%. The band of a fitting graph needs less.
_RESAMPLES, _RESAMPLES_FOR_A_PATH = 100, 25
_PROBED_ROWS, _PROBED_OF_EACH_CLASS = 500, 3
_ASKS_FOR_PROBABILITIES = re.compile(r"prob|score")  # in the name of a function's second parameter


def metric_function(given: Any) -> Any:
    """The scorer or function behind a name or an import path."""
    function = get_scorer(given) if isinstance(given, str) and given in get_scorer_names() else imported(given)
    if not callable(function) or isinstance(function, type):
        raise InputError(f"metric {given!r} is neither a scikit-learn scorer nor a function of (y_true, y_pred).")
    return function


class _Replay(BaseEstimator):  # type: ignore[misc]
    """Stands in for the model that a scorer expects, with predictions that were made already."""

    def __init__(self, classes: Array | None, method: str, predictions: Array) -> None:
        self.classes_ = classes
        replay = lambda X: predictions  # noqa: E731  (scikit-learn goes by the method's name, which is set here)
        replay.__name__ = method
        setattr(self, method, replay)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.classes_ is None:
            return replace(tags, estimator_type="regressor")
        return replace(tags, estimator_type="classifier", classifier_tags=ClassifierTags())


@dataclass(frozen=True)
class _Call:
    """One way of calling the user's code."""

    function: Callable[..., Any]
    is_scorer: bool  # it takes (estimator, X, y)
    labels: Array | None  # how it is shown the classes
    on_probabilities: bool
    sign: int = 1

    def __call__(self, y: Array, said: Array, weights: Array | None) -> float:
        if self.labels is not None:
            y, said = self.labels[y], said if self.on_probabilities else self.labels[said.astype(int)]
        else:
            y, said = y.copy(), said.copy()  # it may work in place
        weighted = {} if weights is None else {"sample_weight": weights}
        arguments = (self._model(said), np.empty((len(y), 0)), y) if self.is_scorer else (y, said)
        with config_context(skip_parameter_validation=True):
            return self.sign * float(self.function(*arguments, **weighted))

    def _model(self, said: Array) -> _Replay:
        if self.labels is None:
            return _Replay(None, "predict", said)
        order = np.argsort(self.labels)
        if not self.on_probabilities:
            return _Replay(self.labels[order], "predict", said)
        shares = said if said.ndim == 2 else np.column_stack([1 - said, said])
        return _Replay(self.labels[order], "predict_proba", shares[:, order])

    def on_rows(self, said: Array, truth: Truth, rows: Any) -> float:
        """NaN where the metric is undefined, as for rows that lack a class."""
        try:
            return self(truth.y[rows], said[rows], None if truth.weights is None else truth.weights[rows])
        except ValueError, ArithmeticError:
            return np.nan


def _measure(call: _Call, higher_is_better: bool, case: Case) -> Measured:
    path, truth = case.answers.shape[:-1], case.truth
    said = case.predictions if call.on_probabilities else case.answers
    points = said.reshape(-1, *said.shape[len(path) :])
    values = np.array([call.on_rows(point, truth, np.arange(len(truth.y))) for point in points])

    @cache
    def influence() -> Array:
        """The bootstrap's deviations, whose squares sum to the variance. A path has those of its best point."""
        best = int(np.nan_to_num(-values if higher_is_better else values, nan=np.inf).argmin())
        resamples = _resamples(truth, _RESAMPLES_FOR_A_PATH if path else _RESAMPLES)
        deviations = np.array([call.on_rows(points[best], truth, rows) for rows in resamples]) - values[best]
        is_defined = np.isfinite(deviations)
        terms = np.where(is_defined, deviations, 0) / max(1, int(is_defined.sum())) ** 0.5
        return np.broadcast_to(terms, (*path, len(terms)))

    return Measured(values.reshape(path), influence, is_resampled=True)


def _resamples(truth: Truth, count: int) -> Iterator[Array]:
    """Always the same ones for the same rows, so that two models' deviations are paired."""
    random, units = np.random.default_rng(0), truth.unit_count
    for _ in range(count):
        times = np.bincount(random.integers(units, size=units), minlength=units)
        yield np.repeat(np.arange(len(truth.y)), times if truth.units is None else times[truth.units])


def read_own_metric(given: Any, target: Target, has_weights: bool) -> tuple[str, Metric, Finding]:
    """Its name, the metric, and what was found out by trying it on perfect and on shuffled predictions."""
    function = metric_function(given)
    name, causes = _name(given, function), []
    for call in _ways_to_call(function, target.labels):
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                higher_is_better, perfect = _direction(call, _probed_targets(target), has_weights)
        except Exception as error:  # the user's code can raise anything
            causes.append(describe_failure(error)[:200].rstrip("."))
            continue
        if call.is_scorer and higher_is_better and perfect == 0:  # scikit-learn negates an error
            call, higher_is_better, name = replace(call, sign=-1), False, name.removeprefix("neg_")
        name = f"own_{name}" if name in METRICS else name
        measure = partial(_measure, call, higher_is_better)
        on_labels = bool(target.classes) and not call.on_probabilities
        metric = Metric(name, higher_is_better, perfect, measure=measure, on_labels=on_labels)
        return name, metric, _how_it_is_used(metric, call, target, has_weights)
    raise InputError(f"metric {name} cannot score this {target.task} task: {causes[0]}.")


def _name(given: Any, function: Any) -> str:
    if isinstance(given, str) and given.isidentifier():
        return given
    name = getattr(getattr(function, "func", function), "__name__", "")
    if made := re.match(r"make_scorer\((\w+)", repr(function)):
        name = made[1]
    return name if re.fullmatch(r"\w{1,60}", name) else "own_metric"


def _ways_to_call(function: Any, labels: Array | None) -> Iterator[_Call]:
    """The likeliest first. Many functions expect the classes to be 0 and 1, and others expect their names."""
    parameters = inspect.signature(function).parameters.values()
    needed = [one.name for one in parameters if one.default is one.empty and one.kind <= one.POSITIONAL_OR_KEYWORD]
    needed = [name for name in needed if name != "sample_weight"]
    is_scorer = len(needed) > 2
    if labels is None:
        yield _Call(function, is_scorer, None, False)
        return
    positions = np.arange(len(labels))
    by_name = len(needed) == 2 and bool(_ASKS_FOR_PROBABILITIES.search(needed[1]))
    for on_probabilities in (False, True) if is_scorer else (by_name,):
        expects_positions = len(labels) == 2 and _takes_1_as_positive(function, on_probabilities)
        for shown in (positions, labels) if expects_positions else (labels, positions):
            yield _Call(function, is_scorer, shown, on_probabilities)


def _takes_1_as_positive(function: Any, on_probabilities: bool) -> bool:
    """As scikit-learn's functions do, unless the user has told them another `pos_label`."""
    if "pos_label=" in repr(function):
        return False
    return on_probabilities or "pos_label" in inspect.signature(getattr(function, "_score_func", function)).parameters


def _probed_targets(target: Target) -> Array:
    y = target.values[spaced(len(target.values), _PROBED_ROWS)]
    return np.append(y, np.arange(target.classes).repeat(_PROBED_OF_EACH_CLASS)).astype(int) if target.classes else y


def _direction(call: _Call, y: Array, has_weights: bool) -> tuple[bool, float]:
    """Whether a higher score is better, and a score that no model passes."""

    def score(y: Array, guesses: Array, doubt: float = 0.2) -> float:
        if call.on_probabilities:
            assert call.labels is not None
            shares = (1 - doubt) * one_hot(guesses, len(call.labels)) + doubt / len(call.labels)
            guesses = shares if len(call.labels) > 2 else shares[:, 1]
        elif call.labels is None:
            guesses = guesses + 1e-12 * y.std()  # a deviance takes no prediction of 0
        return call(y, guesses, np.ones(len(y)) if has_weights else None)

    shuffled = np.random.default_rng(0).permutation(y)
    poor_guesses = [shuffled] if call.labels is not None else [(shuffled + end) / 2 for end in (y.min(), y.max())]
    perfect, poor = score(y, y, doubt=1e-12), np.array([score(y, guesses) for guesses in poor_guesses])
    if not np.isfinite([perfect, *poor]).all():
        raise InputError("it is NaN or infinite for perfect or for shuffled predictions")
    if not ((poor < perfect).all() or (poor > perfect).all()):
        raise InputError("it does not score perfect predictions above or below all poor ones")
    if poor[0] and isclose(score(np.tile(y, 2), np.tile(poor_guesses[0], 2)), 2 * poor[0], rel_tol=0.01):
        raise InputError("it grows with the number of rows, so divide it by that")
    higher_is_better, gap = bool(poor[0] < perfect), abs(perfect - poor[0])
    if abs(perfect) < 1e-6 * gap or (perfect > 0 and not higher_is_better):
        return higher_is_better, 0.0
    other_mix = np.append(y, y[y == y.max()].repeat(3))
    if isclose(score(other_mix, other_mix, doubt=1e-12), perfect, abs_tol=1e-6 * gap):
        return higher_is_better, float(f"{perfect:.6g}")
    # As with a mean profit, other rows may allow more. A coarse figure keeps single rows from deciding it.
    step = 10.0 ** floor(log10(gap))
    bound = ceil((perfect + gap / 2) / step) if higher_is_better else floor((perfect - gap / 2) / step)
    return higher_is_better, bound * step


def _is_an_extreme(call: _Call, y: Array, has_weights: bool) -> bool:
    """Resampling never finds a row that is worse than the worst."""
    guesses, halves = y + y.std() * np.linspace(0.1, 1, len(y)), np.array_split(np.arange(len(y)), 2)
    truth = Truth(y, 0, np.ones(len(y)) if has_weights else None, np.array([0, len(y)]))
    with warnings.catch_warnings(action="ignore"):
        whole, first, second = (call.on_rows(guesses, truth, rows) for rows in (slice(None), *halves))
    return whole == second != first


def _how_it_is_used(metric: Metric, call: _Call, target: Target, has_weights: bool) -> Finding:
    message = f"For {metric.title}, {'higher' if metric.higher_is_better else 'lower'} is better."
    if target.labels is not None and call.labels is not None:
        message += f" It is given predicted {'probabilities' if call.on_probabilities else 'classes'}"
        if call.labels.tolist() != (labels := target.labels.tolist()):
            message += f", with {labels[1]!r} as 1" if len(labels) == 2 else ", numbered from 0 in their order"
        is_open = not call.is_scorer and not call.on_probabilities
        message += "; for probabilities, name its second parameter y_proba." if is_open else "."
    elif _is_an_extreme(call, _probed_targets(target), has_weights):
        message += " As the largest error, it grows with the number of rows, so its intervals are too narrow."
    return Finding("metric_inferred", message)
