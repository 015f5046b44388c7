"""The columns that matter: how much the shipped choice suffers when one is shuffled among held-out rows."""

import numpy as np

from ..core.arrays import Array, spaced
from ..model.member import Member
from ..planning.problem import truth_of
from ..scoring.intervals import Gain
from ..scoring.measured import Measured
from .fold_model import FoldModel, with_columns_of

_ROWS = 500
_LISTED = 30
# A wider table is shuffled in this many blocks of columns, and the blocks that matter most are divided further.
# Unlike a ranking of single columns, that keeps two that matter only together.
_BLOCKS = 64


def importance(model: FoldModel) -> dict[str, Gain]:
    """What the model gains from each leading column, the largest first."""
    plan, decision = model.experimenter.session.plan, model.experimenter.shipped.decision
    schema, scorer = plan.data.schema, plan.problem.scorer
    rows = model.split.scored[spaced(len(model.split.scored), _ROWS)]
    inputs, truth = plan.data.inputs.take(rows), truth_of(plan.problem, [rows])
    shuffled = inputs.take(np.random.default_rng(plan.settings.seed).permutation(len(rows)))

    def measure(columns: Array) -> Measured:
        return scorer.measure(model.predict(with_columns_of(shuffled, columns, inputs, schema)), decision, truth)

    columns = _columns_used(model.members, len(schema.columns))
    unshuffled = measure(columns[:0])
    while True:
        blocks = np.array_split(columns, min(len(columns), _BLOCKS)) if len(columns) else []
        measured = list(map(measure, blocks))
        losses = np.array([scorer.loss(one.value) for one in measured])
        leading = np.argsort(-losses, kind="stable")
        if len(blocks) == len(columns):
            break
        kept = max(_BLOCKS // 4, _BLOCKS // len(blocks[0]))
        columns = np.concatenate([blocks[place] for place in leading[:kept]])
    if not np.isfinite([float(unshuffled.value), *losses]).all():
        return {}
    return {schema.names[columns[n]]: Gain.of(scorer, unshuffled, measured[n], truth) for n in leading[:_LISTED]}


def _columns_used(members: list[Member], count: int) -> Array:
    used = [member.columns_used() for member in members]
    return np.unique(np.concatenate([np.arange(count) if columns is None else columns for columns in used]))
