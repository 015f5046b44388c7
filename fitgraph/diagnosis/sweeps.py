"""Fills in the lines that the fitting graphs need and the search happened not to try."""

from dataclasses import dataclass

from ..families.spaces.space import Candidate, Space
from ..search.choice import Pick
from ..search.evaluator import Order
from ..search.trial import Trial
from .experimenter import Experimenter, up_to_point


@dataclass(frozen=True)
class Sweep:
    """Trials of one family on the same splits, which pass through its best point."""

    best: Pick
    space: Space
    trials: list[Trial]
    splits: int


def sweep_families(experimenter: Experimenter) -> dict[str, list[Sweep]]:
    """For each family, its trials in the final study, and more where a line through its best has gaps."""
    sweeps = {}
    for family, choice in experimenter.searched.final.by_family.items():
        best, search = choice.picks[0], experimenter.searched.final.search.families[family]
        tried = [trial for trial in search.trials if trial.is_scored]
        sweeps[family] = [Sweep(best, search.space, tried, len(experimenter.validator.parts))]
        costs = {one: search.space.seconds(up_to_point(one, best)) for one in _lines(search.space, best)}
        named, is_chosen = search.space.request.named, family == experimenter.chosen.family
        share = 0.3 if named else 0.1 if is_chosen else 0.02
        # The chosen family is always drawn, if need be without its dearest settings.
        while is_chosen and not named and len(costs) > 1 and sum(costs.values()) > experimenter.allowance(share):
            del costs[max(costs, key=costs.__getitem__)]
        lines, seconds = list(costs), sum(costs.values())
        reached = {t.candidate.key for t in search.trials if t.error or len(t.validation) > best.point}
        missing = [candidate for candidate in lines if candidate.key not in reached]
        if not missing or (seconds > experimenter.allowance(share) and not (named or is_chosen)):
            continue
        validator = experimenter.within(experimenter.validator, seconds, share)
        whole = validator is experimenter.validator
        orders: list[Order] = [
            (up_to_point(candidate, best), [validator]) for candidate in (missing if whole else lines)
        ]
        trials = experimenter.run(orders, "some fitting graphs")
        sweeps[family].append(Sweep(best, search.space, [*tried * whole, *filter(None, trials)], len(validator.parts)))
    return sweeps


def _lines(space: Space, best: Pick) -> list[Candidate]:
    varied = (one for parameter in space.graphed for one in space.line(best.trial.candidate, parameter.name))
    return list({candidate.key: candidate for candidate in varied}.values())
