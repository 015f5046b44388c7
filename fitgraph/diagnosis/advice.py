"""Puts measured gains into words, and into settings that are ready to paste."""

from dataclasses import dataclass
from math import ceil
from typing import Any

from ..core.words import interval_text, number
from ..scoring.scorer import Scorer
from ..settings.definition import as_json
from ..settings.file import to_yaml
from .experimenter import Experimenter
from .learning import Forecast
from .probes import Probe

# For each setting: the code and words for a more flexible value, then for a simpler one.
_CHANGES = {
    "degree": (("higher_degree", "a higher degree"), ("lower_degree", "a lower degree")),
    "lambda": (("smaller_lambda", "a smaller lambda"), ("larger_lambda", "a larger lambda")),
    "features": (("more_columns", "more columns"), ("fewer_columns", "fewer columns")),
    "width": (("larger_network", "a larger, regularised network"), ("smaller_network", "a smaller network")),
    "epochs": (("train_longer", "more epochs"), ("stop_earlier", "stopping earlier")),
    "rounds": (("train_longer", "more rounds"), ("stop_earlier", "stopping earlier")),
}
_LONGER = 4  # times the limit that cut a search short
_OTHER_CODES = {"more_rows", "more_time", "other_family", "wider_range", "log_link"}
CODES = sorted(_OTHER_CODES | {code for pair in _CHANGES.values() for code, _ in pair})


@dataclass(frozen=True)
class Advice:
    code: str
    message: str
    gain: float = 0.0  # in loss
    settings: dict[str, Any] | None = None


def _change(probe: Probe) -> tuple[str, str]:
    if probe.setting is None:
        return "other_family", f"the {probe.family} family"
    if probe.setting == "link":
        return "log_link", "fitting the target's logarithm"
    if probe.setting in _CHANGES:
        return _CHANGES[probe.setting][not probe.flexible]
    return "wider_range", f"a wider range of {probe.setting}"


def try_probe(experimenter: Experimenter, probe: Probe) -> Advice:
    (code, words), settings = _change(probe), {"families": _families_with(experimenter, probe)}
    value = f" ({probe.setting} {number(probe.params[probe.setting])})" if probe.setting else ""
    message = (
        f"Try {words}{value}: it improved {experimenter.validator.scorer.metric.title} by {number(probe.gain.size)} "
        f"± {number(probe.gain.margin, 2)}. Paste: families: {to_yaml(settings['families'], inline=True).strip()}"
    )
    return Advice(code, message, probe.gain.size, settings)


def skip_probe(scorer: Scorer, probe: Probe) -> Advice:
    code, words = _change(probe)
    outcome = "made no measurable difference"
    if abs(probe.gain.size) > probe.gain.margin:
        change = f"{scorer.metric.title} by {'only ' * (probe.gain.size > 0)}{number(abs(probe.gain.size), 2)}"
        outcome = f"improved {change}" if probe.gain.size > 0 else f"worsened {change}"
    return Advice(code, f"In a quick extra trial, {words} {outcome}.")


def more_time(limit: float) -> Advice:
    longer = ceil(_LONGER * limit)
    return Advice(
        "more_time",
        f"The search was cut short, so give it more time. Paste: time_limit: {longer}",
        0.0,
        {"time_limit": longer},
    )


def about_rows(scorer: Scorer, forecast: Forecast, helps: bool) -> Advice:
    expected = f"with {forecast.rows:,}, expect {scorer.metric.title} of {interval_text(vars(forecast.score))}"
    start = "Get more rows" if helps else "More rows would change little"
    return Advice("more_rows", f"{start}: {expected}.", forecast.gain)


def _families_with(experimenter: Experimenter, probe: Probe) -> dict[str, Any]:
    """The user's families setting, widened to take in what the probe found."""
    given = experimenter.session.plan.settings.families
    families: dict[str, Any] = as_json(given) if given else {probe.family: {}}
    if probe.setting is None:
        return families | {probe.family: {}}
    space, chosen = experimenter.space(probe.family), experimenter.chosen
    searched = {**space.grid, **chosen.trial.candidate.path}
    # Naming one parameter would reset those that only a default search varies, so they are pinned.
    pinned = {name: v for name, v in chosen.params.items() if space.parameters[name].plain not in (None, v)}
    if probe.setting == "link":
        return families | {probe.family: families[probe.family] | {"link": ["identity", "log"]}}
    changed = [name for name in (probe.setting, "lambda") if name in probe.params]
    widened = {}
    for name in changed:
        values = searched.get(name, [space.neutral(name)])
        if probe.params[name] not in values:
            near = sorted(values, key=lambda value: abs(value - probe.params[name]))[:3]
            widened[name] = sorted({*near, probe.params[name]})
    return families | {probe.family: pinned | families[probe.family] | widened}
