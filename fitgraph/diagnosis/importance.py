"""The columns that matter: how much the score suffers when one is shuffled among held-out rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..model.arrays import Array, spaced
from ..model.preparation import relevance
from ..model.schema import Inputs, Schema
from ..search.schedule import unwatched
from ..search.trial import truth_of
from ..search.workspace import Job, OutOfTime, Workspace
from .bench import Bench

_ROWS, _COLUMNS = 500, 30


def start_importance(bench: Bench) -> Callable[[], dict[str, float]]:
    """Starts the work, and returns what waits for each column's added loss."""
    session, pick, split = bench.session, bench.chosen, bench.few_splits().study.splits[-1]
    rows, scorer = split.scored[spaced(len(split.scored), _ROWS)], bench.judge.scorer
    job = Job(pick.trial.candidate, unwatched(split.train), session.ends)
    wait = session.evaluator.runner.submit("importance", _shuffled_predictions, job, pick.point, pick.sharpness, rows)

    def finish() -> dict[str, float]:
        try:
            columns, predictions = wait()
        except OutOfTime:
            return {}
        truth = truth_of(session.plan.problem, [rows], with_units=False)
        losses = scorer.loss(scorer.measure(predictions, pick.trial.decision.at(pick.point), truth).value)
        added = {session.plan.data.schema.names[c]: float(loss - losses[0]) for c, loss in zip(columns, losses[1:])}
        return dict(sorted(added.items(), key=lambda entry: -entry[1])) if np.isfinite(losses).all() else {}

    return finish


def _shuffled_predictions(
    workspace: Workspace, job: Job, point: int, sharpness: float | None, rows: Array
) -> tuple[Array, Array]:
    member, schema = replace(workspace.member(job, point), sharpness=sharpness), workspace.schema
    columns = np.arange(len(schema.columns)) if (used := member.columns_used()) is None else used
    if len(columns) > _COLUMNS and member.preparation:
        train = job.training_set.train[spaced(len(job.training_set.train), 5000)]
        x = member.preparation.transform(workspace.inputs.take(train))
        strength = np.zeros(len(schema.columns))
        np.maximum.at(
            strength, member.preparation.sources, relevance(x, workspace.y[train], member.classes.count, None)
        )
        columns = columns[np.argsort(-strength[columns], kind="stable")]
    inputs, order = workspace.inputs.take(rows), np.random.default_rng(workspace.seed).permutation(len(rows))
    versions = [inputs, *(_shuffle(schema, inputs, column, order) for column in columns[:_COLUMNS])]
    return columns[:_COLUMNS], np.array([member.predict(version) for version in versions])


def _shuffle(schema: Schema, inputs: Inputs, column: int, order: Array) -> Inputs:
    name, frame = schema.columns[column].name, inputs.frame
    return Inputs(
        np.where(schema.number_sources == column, inputs.numbers[order], inputs.numbers),
        np.where(schema.sources("category") == column, inputs.codes[order], inputs.codes),
        [words[order] if source == column else words for source, words in zip(schema.sources("text"), inputs.words)],
        None if frame is None else frame.assign(**{name: frame[name].to_numpy()[order]}),
    )
