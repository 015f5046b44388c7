"""The choice that ships, fitted without one fold, so that its answers to altered rows of that fold can be studied."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array
from ..fitting.schedule import without_evaluation
from ..fitting.workspace import Job, OutOfTime
from ..model.member import Member
from ..model.schema import Inputs, Schema
from ..splits.schemes import Split
from .experimenter import Experimenter

_ENOUGH_ROWS = 200
_MOST_COLUMNS = 64  # each is predicted once more for every further fold


@dataclass(frozen=True)
class FoldModel:
    experimenter: Experimenter
    split: Split
    members: list[Member]

    def predict(self, inputs: Inputs) -> Array:
        if self.experimenter.is_out_of_time:
            raise OutOfTime
        classes = self.experimenter.session.plan.data.classes
        return self.experimenter.shipped.combine((member.predict(inputs) for member in self.members), classes)


def fit_fold_models(experimenter: Experimenter) -> list[FoldModel]:
    """Without the last fold and, on a small table, without others: a few rows would rank columns by luck."""
    session, picks = experimenter.session, experimenter.shipped.picks
    *earlier, last = experimenter.few_splits().study.splits
    splits = [last]
    is_costly = session.plan.settings.time_limit or len(session.plan.data.schema.columns) > _MOST_COLUMNS
    for split in [] if is_costly else reversed(earlier):
        if split.repeat == last.repeat and sum(len(one.scored) for one in splits) < _ENOUGH_ROWS:
            splits.append(split)

    def start(split: Split, place: int) -> Callable[[], Member]:
        job = Job(picks[place].trial.candidate, without_evaluation(split.train), session.ends)
        return session.fit_member(job, picks[place].point, f"fold model {split.fold} {place}")

    waits = [[start(split, place) for place in range(len(picks))] for split in splits]
    return [
        FoldModel(
            experimenter, split, [replace(wait(), calibration=pick.calibration) for wait, pick in zip(own, picks)]
        )
        for split, own in zip(splits, waits)
    ]


def with_columns_of(donors: Inputs, columns: Array, inputs: Inputs, schema: Schema) -> Inputs:
    """The `inputs`, with these columns taken from as many other rows."""
    frame = inputs.frame
    if frame is not None and donors.frame is not None:
        frame = frame.assign(**{name: donors.frame[name].to_numpy() for name in np.take(schema.names, columns)})
    texts = zip(schema.sources("text"), inputs.words, donors.words)
    return Inputs(
        np.where(np.isin(schema.number_sources, columns), donors.numbers, inputs.numbers),
        np.where(np.isin(schema.sources("category"), columns), donors.codes, inputs.codes),
        [theirs if source in columns else own for source, own, theirs in texts],
        frame,
    )
