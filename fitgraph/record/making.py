"""Makes the record of a selection."""

import hashlib
from copy import copy
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import numpy as np

from ..assessment.promise import Promise
from ..model.estimator import Model
from ..planning.plan import Plan
from ..settings.file import anchored
from .charts import charts_of
from .frames import predictions_frame, sampling_frame, trial_records
from .methods import methods_paragraph
from .record import HeldOut, Record
from .selection import Selection
from .summary import summary_of


def record_of(selection: Selection) -> Record:
    settings = selection.plan.settings.stored()
    if "data" in settings:
        settings["data"] = anchored(settings["data"], Path.cwd())
    summary = summary_of(selection)
    return Record(
        summary=summary,
        settings=settings,
        trials=trial_records(selection.searched),
        predictions=predictions_frame(selection),
        charts=charts_of(selection, summary),
        methods=methods_paragraph(selection),
        held_out=held_out_of(selection.plan),
        sampling=sampling_frame(selection),
        finished=datetime.now().astimezone().isoformat(timespec="minutes"),
    )


def model_of(selection: Selection, record: Record) -> Model:
    """The model that ships, with what its run found out about it."""
    model, plan = copy(selection.models.shipped), selection.plan
    model.ranges_, model.profile_ = selection.review.ranges, selection.review.profile
    model.promise_ = asdict(Promise.of(record.summary, record.settings))
    model.own_metric_ = plan.settings.metric if plan.problem.scorer.is_own else None
    return model


def held_out_of(plan: Plan) -> HeldOut | None:
    if not plan.scores_test:
        return None
    hashes = np.sort(plan.data.row_hashes[plan.test])
    times = np.zeros(1) if plan.data.times is None else plan.data.times[plan.test]
    return HeldOut(hashlib.sha256(hashes.tobytes()).hexdigest()[:24], float(times.min()), float(times.max()))
