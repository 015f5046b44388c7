"""Nights of a growing table, on some of which the export is damaged: which challengers become the champion?"""

from collections import Counter

import numpy as np
from sklearn.metrics import log_loss, root_mean_squared_error

from fitgraph.api.selection import carry_out
from fitgraph.assessment.champion import challenge, disqualified
from fitgraph.assessment.rivals import Challenger, Champion
from fitgraph.planning.ledger import empty_ledger
from fitgraph.planning.plan import make_plan, read_problem
from fitgraph.record.summary import summary_of
from fitgraph.settings.definition import make_settings

from .common import header, row
from .simulated import labels, numbers

NIGHTS_EACH, FIRST_ROWS, NEW_ROWS = 25, 600, 60
HARM = 1.1


def _flipped(frame, random):
    wrong = random.random(len(frame)) < random.uniform(0.1, 0.4)
    return frame.assign(y=frame["y"].mask(wrong, random.permutation(frame["y"]))), {}


def _newest(change):
    def spoil(frame, random):
        is_new = np.arange(len(frame)) >= len(frame) * random.uniform(0.6, 0.9)
        return frame.assign(y=frame["y"].mask(is_new, change(frame["y"]))), {}

    return spoil


# Each gives the night's table, and any change of settings.
DAMAGE = {
    "spoiled: some targets shuffled": _flipped,
    "spoiled: the newest targets 0": _newest(lambda y: 0 * y),
    "spoiled: the newest targets reversed": _newest(lambda y: 1 - y),
    "spoiled: a column shuffled": lambda frame, random: (frame.assign(x0=random.permutation(frame["x0"])), {}),
    "spoiled: a column in other units": lambda frame, random: (frame.assign(x3=frame["x3"] * 100), {}),
    "truncated: the first rows": lambda frame, random: (frame[: int(len(frame) * random.uniform(0.15, 0.6))], {}),
    "truncated: after sorting": lambda frame, random: (frame.sort_values("x0")[: int(len(frame) * 0.7)], {}),
    "thinned: a random third": lambda frame, random: (frame[random.random(len(frame)) < 1 / 3], {}),
    "thinned: a column dropped": lambda frame, random: (frame, {"drop": f"x{random.integers(4)}"}),
    "thinned: a column blank": lambda frame, random: (frame.assign(**{f"x{random.integers(4)}": np.nan}), {}),
}


def nights(seed, count=NIGHTS_EACH):
    """For each night after the first: what happened, whether it was promoted, and the ratio of the true losses."""
    random, has_classes, has_id = np.random.default_rng([seed, 8]), seed % 2, seed // 2 % 2
    draw = labels(4, 3) if has_classes else numbers(4, noise=0.6)
    world, new = draw(random, FIRST_ROWS + count * NEW_ROWS), draw(random, 20_000)
    settings = {"target": "y", "name": "nightly", "jobs": 1, "diagnose": False}
    settings["families"] = {"logistic" if has_classes else "ridge": {"degree": [1, 2]}}
    if has_id:
        world, settings = world.assign(key=np.arange(len(world))), settings | {"id": "key"}

    def true_loss(model):
        if has_classes:
            return log_loss(new["y"], model.predict_proba(new))
        return root_mean_squared_error(new["y"], model.predict(new))

    ledger = champion = None
    for night in range(count + 1):
        frame, changes, event = world[: FIRST_ROWS + night * NEW_ROWS], {}, "growth"
        if night and random.random() < 0.65:
            event = random.choice(list(DAMAGE))
            frame, changes = DAMAGE[event](frame, random)
        problem = read_problem(make_settings(settings | changes), frame, ledger and ledger.terms)
        split, ledger = (ledger or empty_ledger(problem)).split(problem)
        selection = carry_out(make_plan(problem, split))
        challenger = Challenger(selection.models.tested, selection.plan, selection.estimate)
        promoted = not disqualified(challenger) and (champion is None or challenge(challenger, champion)[0])
        if champion:
            yield str(event), promoted, true_loss(challenger.model) / true_loss(champion.model)
        if promoted:
            champion = Champion(challenger.model, ledger, summary_of(selection), problem.settings.stored())


def main(schedules=16, first=5000):
    outcomes = [night for seed in range(int(first), int(first) + int(schedules)) for night in nights(seed)]
    header("night", "nights", "promoted", "truly 10% worse", "of those, promoted")
    for event in ["growth", *DAMAGE, "all"]:
        own = Counter((promoted, ratio >= HARM) for name, promoted, ratio in outcomes if event in (name, "all"))
        row(event, own.total(), own[True, True] + own[True, False], own[True, True] + own[False, True], own[True, True])
    print(f"\nThe worst promotion raised the true loss by {max(r for _, promoted, r in outcomes if promoted) - 1:.1%}.")
