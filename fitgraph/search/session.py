"""What the steps of one selection share: the workers, the schedule of fits, and the clock."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from joblib import cpu_count

from ..core.findings import Finding
from ..families.spaces.requests import imported
from ..fitting.runners import open_runner
from ..fitting.schedule import schedule
from ..fitting.workspace import Workspace
from ..planning.plan import Plan
from ..splits.schemes import Split, Study
from .evaluator import Evaluator, Store
from .trial import Validator

SEARCH_ROWS = 200_000
_TIMED_ROWS, _ROWS_PER_SECOND = 50_000, 500  # under a time limit: at least these, and more for each core-second
_SCORED_CELLS = 100_000  # rows x classes that a study scores; enough to rank candidates

Progress = Callable[[str, float], None]


@dataclass
class Session:
    plan: Plan
    workspace: Workspace
    evaluator: Evaluator
    validators: list[Validator]  # one for each study, the final one last
    search_rows: int
    findings: list[Finding]
    ends: float  # when the time limit is reached
    progress: Progress

    @property
    def fits_each(self) -> int:
        """Fits for a candidate that every study tries."""
        return len({part.training_set.key for validator in self.validators for part in validator.parts})

    def validators_for(self, studies: list[Study], label: str) -> list[Validator]:
        return _validators(self.plan, studies, label)


def _validators(plan: Plan, studies: list[Study], label: str) -> list[Validator]:
    splits = [split for study in studies for split in [*study.splits, study.outer] if split]
    parts = schedule(splits, max(len(study.splits) for study in studies))
    return [
        Validator(
            plan.problem,
            s,
            [parts[split] for split in s.splits],
            f"{label} {s.name}",
            parts[s.outer] if s.outer else None,
        )
        for s in studies
    ]


def _sampled(plan: Plan, workers: int) -> tuple[list[Study], int, list[Finding]]:
    """On a large table the studies search on a fixed random share of their rows; also, how many train."""
    rows, outputs, limit = len(plan.development), max(1, plan.data.classes / 4), plan.settings.time_limit
    if (most_scored := max(_SCORED_CELLS / outputs, 10_000)) >= rows:
        return plan.studies, rows, []
    most_trained = min(rows, SEARCH_ROWS, max(_TIMED_ROWS, int(limit * workers * _ROWS_PER_SECOND)) if limit else rows)
    trained, scored = most_trained / rows, min(most_scored, most_trained) / rows
    lots = np.random.default_rng([plan.settings.seed, 4]).random(len(plan.data))
    studies = [
        replace(study, splits=[
            Split(split.train[lots[split.train] < trained], split.scored[lots[split.scored] < scored], split.fold)
            for split in study.splits
        ])
        for study in plan.studies
    ]  # fmt: skip
    message = (
        f"Candidates were trained on {trained:.0%} and compared on {scored:.0%} of each study's rows. "
        "The nested estimate and the shipped model use all of theirs."
    )
    return studies, most_trained, [Finding("search_sampled", message)]


def workspace_of(plan: Plan) -> Workspace:
    settings, data = plan.settings, plan.data
    function = imported(settings.augment.function) if settings.augment else None
    return Workspace(
        data.schema, data.inputs, data.y, data.weights, data.target.labels, settings.seed,
        plan.problem.scorer.quantile, function,
    )  # fmt: skip


@contextmanager
def open_session(plan: Plan, store: Store | None = None, progress: Progress | None = None) -> Iterator[Session]:
    pa.default_memory_pool().release_unused()  # it would sit on twice the file's size, which the fits now need
    settings, workspace = plan.settings, workspace_of(plan)
    ends = time.time() - plan.seconds + (settings.time_limit or np.inf)
    with open_runner(workspace, settings.jobs or cpu_count(), settings.dask) as runner:
        studies, rows, findings = _sampled(plan, runner.workers)
        validators = _validators(plan, studies, "study")
        evaluator = Evaluator(runner, store, rows * len(plan.data.schema.columns))
        yield Session(plan, workspace, evaluator, validators, rows, findings, ends, progress or (lambda *_: None))
