"""The plan: everything that is fixed from the whole table before any model is fitted."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, spaced
from ..core.errors import InputError, counted, listing
from ..core.findings import Finding
from ..families.spaces.requests import make_requests, needs_frame
from ..families.spaces.space import Space
from ..scoring.scorer import make_scorer
from ..settings.definition import Settings
from ..splits.schemes import Schemes, Split, Study
from ..tables.dataset import Dataset, Source
from ..tables.read import read_table
from ..tables.roles import VALIDATION
from .late_labels import find_late_labels
from .problem import Problem, Terms, hold_out
from .roles import with_found_roles
from .shape import measure_shape
from .suitability import check_requests

FEW = 20
_DESCRIBED_ROWS = 1000


@dataclass(frozen=True)
class Plan:
    problem: Problem
    development: Array
    test: Array
    studies: list[Study]  # the final one last
    findings: list[Finding] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def settings(self) -> Settings:
        return self.problem.settings

    @property
    def data(self) -> Dataset:
        return self.problem.data

    @property
    def final(self) -> Study:
        return self.studies[-1]

    @property
    def outer(self) -> list[Study]:
        return self.studies[:-1]

    @cached_property
    def input_scales(self) -> dict[str, dict[str, float]]:
        """The median and the interquartile range of each number among the development rows, but for the time."""
        schema, rows = self.data.schema, self.development[spaced(len(self.development), _DESCRIBED_ROWS)]
        numbers = pd.DataFrame(self.data.inputs.numbers[rows])
        low, median, high = numbers.quantile([0.25, 0.5, 0.75]).to_numpy()
        columns = ((place, schema.columns[source]) for place, source in enumerate(schema.number_sources))
        return {
            column.name: {"median": float(median[place]), "spread": float(high[place] - low[place])}
            for place, column in columns
            if column.kind == "number" and column.name != schema.time and not np.isnan(median[place])
        }

    @property
    def scores_test(self) -> bool:
        return bool(len(self.test)) and self.settings.score_test

    @property
    def averages(self) -> bool:
        settings = self.settings
        return settings.families is None and settings.rule == "best" if settings.average is None else settings.average

    @property
    def refits_all(self) -> bool:
        wanted = self.settings.refit or ("all" if self.problem.timeline and self.settings.score_test else "development")
        return wanted == "all" and len(self.development) < len(self.data)


def read_problem(settings: Settings, frame: Any = None, terms: Terms | None = None) -> Problem:
    """The table with its roles, named or found, and without its leaks. A ledger's `terms` come before what is found."""
    began = time.monotonic()
    requests = make_requests(settings)
    table = read_table(settings, [settings.target], frame, [key for key in (settings.id, settings.group) if key])
    source = Source(table, settings, needs_frame(requests, settings), terms.task if terms else None)
    data = source.dataset()
    requests, left_out = check_requests(requests, data)
    scorer, of_the_metric = make_scorer(settings, data.target, data.weights is not None)
    findings, kept_frame = [*left_out, *of_the_metric], table.frame if settings.is_named else None
    named = Problem(settings, data, scorer, requests, findings, frame=kept_frame)
    problem = with_found_roles(source, named, terms, _fix_splits)
    problem.seconds = time.monotonic() - began
    return problem


def make_plan(problem: Problem, held_out: Split | None = None) -> Plan:
    """`held_out` is the ledger's split, where there is one."""
    began, data = time.monotonic(), problem.data
    split, studies, crossings = _fix_splits(problem, held_out)
    shape = measure_shape(data, split.train, len(split.train))
    for request in problem.requests:
        Space(request, shape, problem.settings.seed).refuse_if_too_large(len(data))
    findings = [
        *data.findings,
        *problem.findings,
        *problem.copies[1],
        *crossings,
        *_shortages(problem, split),
        *find_late_labels(data, split.train),
    ]
    return Plan(problem, split.train, split.scored, studies, findings, problem.seconds + time.monotonic() - began)


def _fix_splits(problem: Problem, held_out: Split | None = None) -> tuple[Split, list[Study], list[Finding]]:
    """The test split, the studies, and any copies that they divide. A problem that cannot be split is refused."""
    settings, data, split = problem.settings, problem.data, held_out or hold_out(problem)
    if len(split.train) < 4:
        raise InputError(f"Only {counted(len(split.train), 'row', 'is', 'are')} left to train on; a search needs 4.")
    own_validation = data.sides is not None and bool((data.sides == VALIDATION).any())
    if own_validation and settings.validation in ("shuffle", "loo"):
        raise InputError(f"split_column has validation rows, so validation {settings.validation} would do nothing.")
    is_holdout = own_validation or settings.validation == "holdout"
    nested = not is_holdout if settings.nested is None else settings.nested
    in_plain_folds = settings.validation == "kfold" and not own_validation
    shapes_outer_loop = settings.fold_column or problem.splitter or (own_validation and settings.repeats > 1)
    if not nested and not in_plain_folds and shapes_outer_loop:
        raise InputError("fold_column, cv and repeats shape the outer loop, which is off; set nested to true.")
    studies = Schemes(data, settings, problem.draw, problem.timeline, problem.splitter).studies(split.train, nested)
    for study in studies:
        if not study.splits or any(len(s.train) < 2 or not len(s.scored) for s in study.splits):
            raise InputError(
                f"{len(split.train)} development rows are too few for these folds, groups and gap: "
                "every split needs two rows to train on and one to score."
            )
    _refuse_undefined_metric(problem, studies)
    return split, studies, _crossings(problem, split, studies)


def _refuse_undefined_metric(problem: Problem, studies: list[Study]) -> None:
    scorer, y = problem.scorer, problem.data.y
    for study in studies if scorer.metric.ranks or scorer.name == "r2" else []:
        folds = [y[split.scored] for split in study.splits]
        if not any(np.ptp(fold) for fold in (folds if scorer.metric.ranks else [np.concatenate(folds)])):
            other = "log_loss" if scorer.classes else "rmse"
            raise InputError(f"{scorer.name} is undefined here, as the scored rows have one target value; use {other}.")


def _crossings(problem: Problem, held_out: Split, studies: list[Study]) -> list[Finding]:
    """What the user's own split or folds divide, although it belongs together."""
    data, units = problem.data, problem.stratifier.units
    if data.sides is None and data.folds is None and problem.splitter is None:
        return []
    splits = [held_out, *studies[-1].splits[:100], *(study.outer for study in studies if study.outer)]
    for split in splits:
        if data.groups is not None and np.isin(data.groups[split.scored], data.groups[split.train]).any():
            raise InputError(
                "Your split or folds divide a group; drop split_column, fold_column or cv, or set group: false."
            )
        if (
            data.times is not None
            and len(split.scored)
            and data.times[split.train].max() >= data.times[split.scored].min()
        ):
            raise InputError(
                "Your split trains on rows that are not earlier than those it scores; "
                "drop split_column, or set time: false."
            )
    if crossing := max(np.isin(units[split.scored], units[split.train]).sum() for split in splits):
        message = (
            f"Your own split or folds put copies of {counted(crossing, 'scored row')} among the training rows. "
            "Drop split_column, fold_column or cv, or set duplicates: independent if equal rows are separate cases."
        )
        return [Finding("copies_across_split", message)]
    return []


def _shortages(problem: Problem, split: Split) -> list[Finding]:
    data, findings = problem.data, []
    if between := len(data) - len(split.train) - len(split.scored):
        message = (
            f"{counted(between, 'row', 'is', 'are')} not scored, being in the gap or on neither side of the split."
        )
        findings.append(Finding("rows_between", message))
    units = data.times if data.times is not None and data.groups is None else problem.stratifier.units
    for part, rows in (("development", split.train), ("test", split.scored)):
        if 0 < (count := len(pd.unique(units[rows]))) < FEW:
            message = f"The {part} rows hold only {counted(count, 'independent unit')}, so their interval is rough."
            findings.append(Finding("few_units", message))
    if data.target.labels is not None:
        counts = np.bincount(data.y[split.train], minlength=data.classes)
        if (rare := counts < FEW).any():
            message = (
                f"Fewer than {FEW} development rows have the class {listing(data.target.labels[rare])} "
                f"(fewest: {counts.min()}), so its scores are rough."
            )
            findings.append(Finding("rare_class", message))
    return findings
