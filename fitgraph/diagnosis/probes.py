"""Tries what the search was not allowed to try, and measures what that would gain."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..assessment.baseline import best_baseline
from ..families.base import Parameter
from ..families.registry import FAMILIES
from ..families.spaces.modifiers import MODIFIERS
from ..families.spaces.requests import LINK, Request
from ..families.spaces.space import Candidate, Space
from ..scoring.intervals import Gain
from ..search.choice import measure_best
from .experimenter import Experimenter, measure_choice

_PROBES = "the probes of other settings"


@dataclass(frozen=True)
class Idea:
    candidate: Candidate
    seconds: float
    setting: str | None  # None for another family
    flexible: bool | None = None  # None where only the training error can tell


@dataclass(frozen=True)
class Probe:
    """The best result of one idea, beside the choice that ships on the same rows."""

    setting: str | None
    flexible: bool
    family: str
    params: dict[str, Any]
    gain: Gain
    over_baseline: Gain
    tried: int


def run_probes(experimenter: Experimenter) -> list[Probe]:
    validator, picks = experimenter.few_splits(), experimenter.shipped.picks
    ideas, spent = [], 0.0
    for idea in sorted(
        [*_other_settings(experimenter), *_other_link(experimenter), *_other_families(experimenter)],
        key=lambda idea: idea.seconds,
    ):
        # A default search has tried most things already.
        if (spent := spent + idea.seconds * len(validator.parts)) <= experimenter.allowance(
            1.5 if _named(experimenter) else 0.06
        ):
            ideas.append(idea)
    members = list(filter(None, experimenter.rerun(picks, [validator], _PROBES)[0])) if ideas else []
    if len(members) < len(picks):
        return []
    shipped, reference = measure_choice(validator, experimenter.shipped, members), members[0]
    baseline = best_baseline(validator.problem, validator.study.splits, validator.truth).scored
    best: dict[tuple[str | None, bool], Probe] = {}
    for idea, trial in zip(ideas, experimenter.run([(idea.candidate, [validator]) for idea in ideas], _PROBES)):
        if trial is None:
            continue
        gain, over_baseline = (
            Gain.of(validator.scorer, measure_best(validator, trial), other, validator.truth)
            for other in (shipped, baseline.measure(validator.scorer))
        )
        flexible = idea.flexible
        if flexible is None:
            # A choice that does worse on its own training rows than this does on new ones is too rigid.
            flexible = bool(trial.loss < validator.scorer.loss(reference.train[reference.best]))
        key = (idea.setting or trial.candidate.family.name, flexible)
        probe = Probe(
            idea.setting,
            flexible,
            trial.candidate.family.name,
            trial.candidate.at(trial.best),
            gain,
            over_baseline,
            len(ideas),
        )
        best[key] = max(best.get(key, probe), probe, key=lambda one: one.gain.size)
    return list(best.values())


def _named(experimenter: Experimenter) -> bool:
    return experimenter.session.plan.settings.families is not None


def _other_settings(experimenter: Experimenter) -> Iterator[Idea]:
    """Values beyond the searched range, wherever the best point lies on its edge."""
    chosen, space = experimenter.chosen, experimenter.space(experimenter.chosen.family)
    candidate, family = chosen.trial.candidate, space.family
    usual = space.defaults(candidate.params)

    def idea(parameter: Parameter, values: list[Any], higher: bool) -> Iterator[Idea]:
        flexible = higher == (parameter.simpler == "low") if parameter.simpler else None
        if parameter.on_path:
            ordered = sorted(values, reverse=parameter.simpler == "high")
            changed = [replace(candidate, path={**candidate.path, parameter.name: ordered})] if values else []
        else:
            changed = [replace(candidate, params={**candidate.params, parameter.name: value}) for value in values]
        for other in changed:
            if parameter.name == "width" and higher:
                other = replace(other, params={**other.params, "lambda": max(other.params["lambda"], 0.1)})
            if space.fits_in_memory(other, space.shape.rows):
                yield Idea(other, space.seconds(other), parameter.name, flexible)

    for parameter in space.graphed:
        if parameter.name not in chosen.params:
            continue
        value, searched = chosen.params[parameter.name], {**space.grid, **candidate.path}[parameter.name]
        for higher, edge in ((True, max(searched)), (False, min(searched))):
            if value == edge:
                options = usual.get(parameter.name, list(filter(None, [space.neutral(parameter.name)])))
                yield from idea(parameter, _beyond(parameter, value, options, higher, space), higher)
    for name, modifier in MODIFIERS.items():
        if name not in space.grid and not family.takes_frame:
            yield from idea(modifier.parameter, modifier.probes(space.shape), higher=False)


def _other_link(experimenter: Experimenter) -> Iterator[Idea]:
    """The logarithm of a target that has one, unless the search tried it."""
    space, candidate = experimenter.space(experimenter.chosen.family), experimenter.chosen.trial.candidate
    tried = any(
        trial.candidate.log_link for trial in experimenter.searched.final.search.families[space.family.name].trials
    )
    if space.parameters.get("link") is LINK and space.shape.log_spread and not tried:
        params = {**candidate.params, "link": "log"}
        other = replace(candidate, params=params, path=space.path(params))
        yield Idea(other, space.seconds(other), "link", flexible=True)


def _beyond(parameter: Parameter, value: Any, usual: Any, higher: bool, space: Space) -> list[Any]:
    further = sorted((v for v in usual if (v > value if higher else v < value)), reverse=not higher)
    if further:
        # A high degree can score well inside the rows' range and still explode just outside it.
        steps = (0, 1, 3) if parameter.name == "degree" and higher else (0, 1, 3, 6, 10)
        return further if parameter.on_path else [further[i] for i in steps if i < len(further)]
    if parameter.unchecked and len(space.grid[parameter.name]) < 2:
        return []
    factor = 2 if isinstance(value, int) else 10
    step = (
        value + (1 if higher else -1)
        if parameter.whole and not parameter.log
        else value * factor ** (1 if higher else -1)
    )
    step = round(step) if isinstance(value, int) else float(f"{step:.3g}")
    return [step] if step != value and parameter.least <= step <= space.most(parameter.name) else []


def _other_families(experimenter: Experimenter) -> Iterator[Idea]:
    shape, searched = experimenter.space(experimenter.chosen.family).shape, experimenter.searched.final.search.families
    for family in FAMILIES.values():
        if (
            family.rival_trials
            and family.name not in searched
            and family.suits(shape.classes)
            and not family.unavailable()
        ):
            space = Space(Request(family, {}), shape, experimenter.session.plan.settings.seed)
            for candidate in space.first(family.rival_trials):
                yield Idea(candidate, space.seconds(candidate), None)
