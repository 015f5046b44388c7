"""Looks for reasons why a fine score would be false. It reports, and drops nothing."""

import numpy as np
import pandas as pd

from .errors import listing
from .findings import Finding
from .model.arrays import Array, spaced
from .model.dates import PARTS
from .model.labels import distinct
from .tables.dataset import Dataset

_ROWS, _DATED_ROWS = 3000, 100_000
_LEAST_PAIRS = 30
# How little of the target may be left unexplained. A fine measurement can honestly come close
# (petal width nearly tells the iris), while a code or a blank that does so was written afterwards.
_BY_CODE, _BY_MEASUREMENT, _QUANTITY, _BY_SUM = 0.15, 0.02, 0.002, 1e-6


def guard(data: Dataset, development: Array, units: Array) -> list[Finding]:
    rows = development[spaced(len(development), _ROWS)]
    leaks = [[name] for name in _single_leaks(data, rows, units[rows])]
    if (summed := _summed_leak(data, rows)) and not any([name] in leaks for name in summed):
        leaks.append(summed)
    findings = [
        Finding(
            "leak",
            f"{listing(names, 8)} {'together give' if len(names) > 1 else 'gives'} the target away. "
            "If that is not known at prediction time, add it to drop: these scores are then false.",
        )
        for names in leaks[:10]
    ]
    return [*findings, *_repeated_identifiers(data, units), *_late_labels(data, development)]


def _single_leaks(data: Dataset, rows: Array, units: Array) -> list[str]:
    """Columns along which neighbouring rows, of different units, have nearly the same target."""
    y, schema, inputs = data.y[rows], data.schema, data.inputs.take(rows)
    if not data.classes:
        y = pd.Series(y).rank().to_numpy()  # so that neither outliers nor a transform hide anything

    def apart(a: Array, b: Array) -> Array:
        return np.asarray(y[a] != y[b] if data.classes else (y[a] - y[b]) ** 2)

    usual = 1 - (np.bincount(y) ** 2).sum() / len(y) ** 2 if data.classes else 2 * y.var()
    if data.times is not None:
        # Yesterday's value is close to today's in any smooth series, and that is no leak.
        in_time = np.argsort(data.times[rows], kind="stable")
        usual = min(usual, apart(in_time[1:], in_time[:-1]).mean())
    if len(rows) <= _LEAST_PAIRS or not usual or (data.classes and usual * len(rows) < 15):
        return []
    shuffled = np.random.default_rng(0).permutation(len(rows))

    def unexplained(columns: Array, by_code: bool) -> Array:
        order = shuffled[np.argsort(np.ascontiguousarray(columns[shuffled].T), axis=1)]
        values = np.take_along_axis(columns.T, order, axis=1)
        step = (values[:, 1:] != values[:, :-1]) & ~np.isnan(values[:, :-1])
        # Across two codes, rows are no more alike than by chance; a few such borders are to be expected.
        differs, fair = apart(order[:, 1:], order[:, :-1]), units[order[:, 1:]] != units[order[:, :-1]]
        few = step.sum(axis=1) < min(40, len(rows) / 10)
        fair &= ~(step & few[:, None])
        borders = np.where(few | by_code, 0, max(0, data.classes - 1))
        share = np.maximum((differs * fair).sum(axis=1) - borders, 0) / np.maximum(fair.sum(axis=1), 1) / usual
        limit = np.where(few | by_code, _BY_CODE, _BY_MEASUREMENT) if data.classes else _QUANTITY
        return np.asarray((share < limit) & (fair.sum(axis=1) >= _LEAST_PAIRS))

    plain = len(schema.sources("number", "boolean"))
    numbers, blank = inputs.numbers[:, :plain], np.isnan(inputs.numbers)
    gappy, days = blank.any(axis=0), inputs.numbers[:, plain :: len(PARTS)]
    placeholder = (days == np.fmin.reduce(days, axis=0)) | (days == np.fmax.reduce(days, axis=0))  # such as 1900-01-01
    common_words = [words[:, np.flatnonzero(words.getnnz(axis=0) > len(rows) / 50)].toarray() for words in inputs.words]
    found = [
        *schema.number_sources[:plain][unexplained(numbers, False)],
        *schema.number_sources[gappy][unexplained(blank[:, gappy].astype(float), True)],
        *schema.sources("category")[unexplained(inputs.codes.astype(float), True)],
        *schema.sources("date")[unexplained(placeholder.astype(float), True)],
        *(source for source, words in zip(schema.sources("text"), common_words) if unexplained(words, True).any()),
    ]
    return [schema.columns[source].name for source in sorted(set(found))]


def _summed_leak(data: Dataset, rows: Array) -> list[str]:
    """A few columns of which the target is a weighted sum, or a product."""
    if data.classes:
        return []
    x, y = data.inputs.numbers[rows, : len(data.schema.sources("number", "boolean"))], data.y[rows]
    usable = np.flatnonzero(np.isnan(x).mean(axis=0) <= 0.2)
    found = usable[_terms(x[:, usable], y)]
    if not len(found) and (y > 0).mean() > 0.9:
        usable = np.flatnonzero((x > 0).mean(axis=0) > 0.9)
        found = usable[_terms(*(np.log(np.where(part > 0, part, np.nan)) for part in (x[:, usable], y)))]
    return [data.schema.columns[source].name for source in sorted(data.schema.number_sources[found])]


def _terms(x: Array, y: Array) -> Array:
    """The columns that add up to y, exactly or up to the rounding of each."""
    if (complete := ~np.isnan(x.sum(axis=1) + y)).sum() < _LEAST_PAIRS or not x.shape[1] or not np.ptp(y[complete]):
        return np.empty(0, dtype=int)
    x, y = x[complete], y[complete]
    step = next((10.0**-digits for digits in range(7) if np.allclose(y, y.round(digits), 0, 1e-9)), 0.0)
    x, y = x - x.mean(axis=0), y - y.mean()
    x /= (spread := np.sqrt(np.einsum("ij,ij->j", x, x) / len(x)) + 1e-300)
    chosen, rest = list(range(x.shape[1])), y
    if x.shape[1] > min(200, len(y) / 3):
        chosen = []
        for _ in range(8):
            chosen.append(int(np.abs(rest @ x).argmax()))
            rest = y - x[:, chosen] @ np.linalg.lstsq(x[:, chosen], y)[0]
    x = x[:, chosen]
    weights = np.linalg.lstsq(x.T @ x, y @ x, rcond=1e-12)[0]
    whole = (weights / spread[chosen]).round()
    if np.mean((y - x @ weights) ** 2) <= _BY_SUM * y.var():
        return np.compress(np.abs(weights) > 1e-3 * y.std(), chosen)
    is_rounded_sum = np.abs(whole).max() == 1 and np.ptp(y - x @ (whole * spread[chosen])) <= 1.01 * step * (
        whole @ whole
    )
    return np.compress((whole != 0) & is_rounded_sum & (y.std() > 10 * step), chosen)


def _repeated_identifiers(data: Dataset, units: Array) -> list[Finding]:
    if data.groups is not None or data.times is not None:
        return []
    findings = []
    for name, cells in data.identifiers.items():
        pairs = pd.DataFrame({"value": distinct(cells)[0], "unit": units})[cells.notna().to_numpy()].drop_duplicates()
        if repeats := pairs["value"].duplicated().sum():
            message = (
                f"{name!r} looks like an identifier, and {repeats:,} row(s) repeat one. Rows of one case may be "
                f"on both sides, which flatters the scores; set group to {name!r}, or set time."
            )
            findings.append(Finding("repeated_identifier", message))
    return findings


def _late_labels(data: Dataset, development: Array) -> list[Finding]:
    """Whether events become far rarer at the latest dates than in any stretch before."""
    if data.times is not None:
        # The latest rows are the test rows, so this warning about their score has to read them.
        rows = spaced(len(data), _DATED_ROWS)
        clocks, y = {data.roles.single["time"]: data.times[rows]}, data.y[rows]
    else:
        rows, first = development[spaced(len(development), _DATED_ROWS)], len(data.schema.sources("number", "boolean"))
        elapsed, y = data.inputs.numbers[rows, first :: len(PARTS)].T, data.y[rows]
        clocks = {data.schema.columns[s].name: days for s, days in zip(data.schema.sources("date"), elapsed)}
    if not clocks:
        return []
    events = y != (np.bincount(y).argmax() if data.classes > 2 else 0)
    for name, clock in clocks.items():
        known = ~np.isnan(clock)
        for windows in (5, 10, 20, 40):
            edges = np.unique(np.quantile(clock[known], np.arange(1, windows) / windows, method="higher"))
            window = np.searchsorted(edges, clock[known], side="right")
            sizes, counts = np.bincount(window), np.bincount(window, events[known])
            rates = counts[sizes > 0] / sizes[sizes > 0]
            if len(rates) < 3:
                continue
            usual = np.quantile(rates[:-1], 0.2)
            if rates[-1] < 0.4 * usual and sizes[-1] * usual - counts[-1] > 3.5 * (sizes[-1] * usual) ** 0.5:
                message = (
                    f"The target's rate falls from {np.median(rates[:-1]):.1%} to {rates[-1]:.1%} in the latest "
                    f"{sizes[-1] / sizes.sum():.0%} of rows by {name!r}. "
                    "If their labels are not in yet, leave those rows out."
                )
                return [Finding("late_labels", message)]
    return []
