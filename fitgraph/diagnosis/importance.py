"""The columns that matter: how much the shipped choice suffers when one is shuffled among held-out rows."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Array, spaced
from ..fitting.schedule import without_evaluation
from ..fitting.workspace import Job, OutOfTime
from ..model.member import Member
from ..model.schema import Inputs, Schema
from ..planning.problem import truth_of
from .experimenter import Experimenter

_ROWS = 500
_LISTED = 30
# A wider table is shuffled in this many blocks of columns, and the blocks that matter most are divided further.
# Unlike a ranking of single columns, that keeps two that matter only together.
_BLOCKS = 64


def importance(experimenter: Experimenter) -> dict[str, float]:
    """Each leading column's added loss, the largest first."""
    session, choice, split = experimenter.session, experimenter.shipped, experimenter.few_splits().study.splits[-1]
    jobs = [Job(pick.trial.candidate, without_evaluation(split.train), session.ends) for pick in choice.picks]
    waits = [
        session.fit_member(job, pick.point, f"importance {place}")
        for place, (job, pick) in enumerate(zip(jobs, choice.picks))
    ]
    data, scorer, rows = (
        session.plan.data,
        experimenter.validator.scorer,
        split.scored[spaced(len(split.scored), _ROWS)],
    )
    inputs, truth = data.inputs.take(rows), truth_of(session.plan.problem, [rows], with_units=False)
    order = np.random.default_rng(session.plan.settings.seed).permutation(len(rows))

    def loss(shuffled: Array) -> float:
        if experimenter.is_out_of_time:
            raise OutOfTime
        version = _shuffle(data.schema, inputs, shuffled, order)
        predictions = choice.combine((member.predict(version) for member in members), scorer.classes)
        return float(scorer.loss(scorer.measure(predictions, choice.decision, truth).value))

    try:
        members = [replace(wait(), calibration=pick.calibration) for wait, pick in zip(waits, choice.picks)]
        columns = _columns_used(members, len(data.schema.columns))
        unshuffled = loss(columns[:0])
        while True:
            blocks = np.array_split(columns, min(len(columns), _BLOCKS)) if len(columns) else []
            added = np.array([loss(block) - unshuffled for block in blocks])
            leading = np.argsort(-added, kind="stable")
            if len(blocks) == len(columns):
                break
            kept = max(_BLOCKS // 4, _BLOCKS // len(blocks[0]))
            columns = np.concatenate([blocks[place] for place in leading[:kept]])
    except OutOfTime:
        experimenter.skipped.append("column importance")
        return {}
    if not np.isfinite(added).all():
        return {}
    return {data.schema.names[columns[place]]: float(added[place]) for place in leading[:_LISTED]}


def _columns_used(members: list[Member], count: int) -> Array:
    used = [member.columns_used() for member in members]
    return np.unique(np.concatenate([np.arange(count) if columns is None else columns for columns in used]))


def _shuffle(schema: Schema, inputs: Inputs, columns: Array, order: Array) -> Inputs:
    frame = inputs.frame
    if frame is not None:
        frame = frame.assign(**{name: frame[name].to_numpy()[order] for name in np.take(schema.names, columns)})
    return Inputs(
        np.where(np.isin(schema.number_sources, columns), inputs.numbers[order], inputs.numbers),
        np.where(np.isin(schema.sources("category"), columns), inputs.codes[order], inputs.codes),
        [words[order] if source in columns else words for source, words in zip(schema.sources("text"), inputs.words)],
        frame,
    )
