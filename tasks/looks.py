"""Counts how often the same test rows have been scored, by marks on the runs that scored them."""

from typing import Any

from ..record.record import HeldOut
from .tracker import Tracker

_ROWS, _GENERATION, _UNTIL = "fitgraph.test_rows", "fitgraph.test_generation", "fitgraph.test_until"
BY_HAND = "fitgraph.promotions_by_hand"
_OF_RUN = "fitgraph.look_of"  # on the marker that stands in for a pruned run
_EXPERIMENTS_AT_ONCE = 500  # SQLite and servers limit the size of a query


def count_look(tracker: Tracker, run: Any, held_out: HeldOut, generation: str | None) -> int:
    """Marks `run` as a look at its test rows, and counts it with those that came before."""
    marks = {_ROWS: held_out.digest}
    marks |= {_GENERATION: generation} if generation else {}
    tracker.log(run, tags={**marks, _UNTIL: held_out.end})

    everywhere, looks = tracker.experiments(), {}
    for first in range(0, len(everywhere), _EXPERIMENTS_AT_ONCE):
        for key, mark in marks.items():
            for look in tracker.runs(everywhere[first : first + _EXPERIMENTS_AT_ONCE], {key: mark}, deleted_too=True):
                looks[look.data.tags.get(_OF_RUN, look.info.run_id)] = look.data.tags
    # In time order the window moves, and leaves old looks behind.
    overlapping = (tags for tags in looks.values() if float(tags[_UNTIL]) >= held_out.start)
    return sum(1 + int(tags.get(BY_HAND, 0)) for tags in overlapping)


def keep_look(tracker: Tracker, name: str, run: Any) -> None:
    """Leaves a marker in NAME/looks, so that the run still counts once it is erased. A second marker does no harm."""
    marks = {key: value for key, value in run.data.tags.items() if key in (_ROWS, _GENERATION, _UNTIL, BY_HAND)}
    if _ROWS in marks:
        experiment, marks[_OF_RUN] = tracker.experiment(f"{name}/looks"), run.info.run_id
        marker = tracker.client.create_run(experiment, run.info.start_time, marks, run.info.run_name)
        tracker.client.set_terminated(marker.info.run_id)
