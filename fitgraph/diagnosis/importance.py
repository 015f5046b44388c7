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


def importance(models: list[FoldModel]) -> dict[str, Gain]:
    """What the choice gains from each leading column, the largest first."""
    plan, decision = models[0].experimenter.session.plan, models[0].experimenter.shipped.decision
    schema, scorer = plan.data.schema, plan.problem.scorer
    folds = [model.split.scored[spaced(len(model.split.scored), _ROWS)] for model in models]
    truth, random = truth_of(plan.problem, folds), np.random.default_rng(plan.settings.seed)
    inputs = [plan.data.inputs.take(rows) for rows in folds]
    shuffled = [own.take(random.permutation(len(own))) for own in inputs]

    def measure(columns: Array) -> Measured:
        altered = (with_columns_of(donors, columns, own, schema) for donors, own in zip(shuffled, inputs))
        return scorer.measure(
            np.concatenate([model.predict(own) for model, own in zip(models, altered)]), decision, truth
        )

    columns = _columns_used([member for model in models for member in model.members], len(schema.columns))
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
