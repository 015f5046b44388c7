"""The choice that ships, fitted without one fold, so that its answers to altered rows of that fold can be studied."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array
from ..fitting.schedule import without_evaluation
from ..fitting.workspace import Job, OutOfTime
from ..model.member import Member
from ..model.schema import Inputs, Schema
from ..splits.schemes import Split
from .experimenter import Experimenter


@dataclass(frozen=True)
class FoldModel:
    experimenter: Experimenter
    split: Split
    members: list[Member]

    @classmethod
    def fit(cls, experimenter: Experimenter) -> FoldModel:
        session, picks = experimenter.session, experimenter.shipped.picks
        split = experimenter.few_splits().study.splits[-1]
        jobs = [Job(pick.trial.candidate, without_evaluation(split.train), session.ends) for pick in picks]
        waits = [
            session.fit_member(job, pick.point, f"fold model {place}")
            for place, (job, pick) in enumerate(zip(jobs, picks))
        ]
        return cls(experimenter, split, [replace(wait(), calibration=p.calibration) for wait, p in zip(waits, picks)])

    def predict(self, inputs: Inputs) -> Array:
        if self.experimenter.is_out_of_time:
            raise OutOfTime
        classes = self.experimenter.session.plan.data.classes
        return self.experimenter.shipped.combine((member.predict(inputs) for member in self.members), classes)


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
