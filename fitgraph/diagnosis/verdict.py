"""The verdict, from what the experiments measured."""

from dataclasses import dataclass, field, replace

from ..assessment.baseline import BEST_CONSTANT
from ..assessment.estimate import Estimate
from ..core.errors import listing
from ..core.findings import Finding
from ..core.words import number
from ..scoring.scorer import Scorer
from ..search.nested import Searched
from ..search.session import Session
from .advice import Advice, about_rows, more_time, skip_probe, try_probe
from .curves import Graphs, fitting_graphs
from .drift import find_drift
from .drivers import Drivers, find_drivers
from .experimenter import Experimenter
from .learning import Forecast, LearningCurve, forecast, learning_curves
from .pictures import Picture, take_pictures
from .probes import Probe, run_probes
from .sweeps import sweep_families

# A gain must be real, and worth having: these are its one-sided chance and its share of the loss.
_SIGNIFICANCE, _WORTHWHILE = 0.05, 0.03
# More rows nearly always help a little. They are the verdict only where twice as many would gain this share.
_ROWS_MATTER = 0.1
# For classes, gains are measured against at least this share of the baseline's loss.
_NEARLY_PERFECT = 0.2


@dataclass(frozen=True)
class Diagnosis:
    verdict: str | None = None
    evidence: str = ""
    advice: list[Advice] = field(default_factory=list)
    will_not_help: list[Advice] = field(default_factory=list)
    curves: list[LearningCurve] = field(default_factory=list)
    forecast: Forecast | None = None
    drivers: Drivers = field(default_factory=Drivers)
    graphs: dict[str, Graphs] = field(default_factory=dict)  # by family
    pictures: dict[str, Picture] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def diagnose(session: Session, searched: Searched, estimate: Estimate) -> Diagnosis:
    experimenter, plan = Experimenter(session, searched), session.plan
    diagnosis = _experiments(experimenter, estimate) if plan.settings.diagnose else Diagnosis()
    sweeps = sweep_families(experimenter)
    rule = "cut_off" if plan.problem.scorer.needs_sound_probabilities else plan.settings.rule
    graphs = {family: fitting_graphs(own, rule) for family, own in sweeps.items()}
    pictures, findings = take_pictures(experimenter, graphs)
    findings += find_drift(plan.problem, estimate)
    if experimenter.skipped:
        message = f"The time limit left too little time for {', '.join(dict.fromkeys(experimenter.skipped))}."
        findings.append(Finding("skipped", message))
    return replace(diagnosis, graphs=graphs, pictures=pictures, findings=findings)


def _experiments(experimenter: Experimenter, estimate: Estimate) -> Diagnosis:
    scorer, limit = experimenter.validator.scorer, experimenter.session.plan.settings.time_limit
    curves = learning_curves(experimenter)
    ahead = forecast(experimenter, curves[0], estimate) if curves else None
    probes = sorted(run_probes(experimenter), key=_rank)
    cut_short = _why_cut_short(experimenter, ahead)

    # Near a perfect score, even half of what is left makes no difference.
    loss, baseline = scorer.loss(experimenter.shipped.score), scorer.loss(estimate.validated.baseline.score)
    scale = scorer.power * max(loss, _NEARLY_PERFECT * baseline * bool(scorer.classes))
    worthwhile = _WORTHWHILE * scale
    # Several ideas were tried, each along a path, so each must clear a higher bar.
    helpful = [p for p in probes if p.gain.p_value < _SIGNIFICANCE / (1 + p.tried**0.5) and p.gain.size > worthwhile]
    # A model can be worse than the baseline, so that improving on it still shows no signal.
    telling = [probe for probe in helpful if estimate.has_signal or probe.over_baseline.p_value < _SIGNIFICANCE / 10]
    rows_help = ahead is not None and ahead.p_value < _SIGNIFICANCE and ahead.gain > worthwhile / 2
    rows_matter = ahead is not None and rows_help and ahead.gain > _ROWS_MATTER * scale

    if telling and not (ahead and rows_matter and ahead.gain > telling[0].gain.size):
        verdict, evidence = _by_probe(scorer, telling[0])
    elif cut_short:
        verdict, evidence = "cut_short", f"The search was cut short: {cut_short}."
    elif not estimate.has_signal and not telling:
        verdict, evidence = "no_signal", _against_the_baseline(scorer, estimate)
    elif ahead and rows_matter:
        verdict, evidence = "high_variance", f"The model is still learning: {_twice_the_rows(scorer, estimate, ahead)}."
    else:
        rows = "more rows would change little" if ahead else "no learning curve could be measured"
        if ahead and rows_help:
            rows = _twice_the_rows(scorer, estimate, ahead, "only ")
        verdict, evidence = "good_fit", f"Nothing that was tried does clearly better, and {rows}."

    advice = [try_probe(experimenter, probe) for probe in helpful]
    useless: list[Advice] = []
    for one in (skip_probe(scorer, probe) for probe in probes if probe.gain.size + probe.gain.error < worthwhile):
        useless += [one] if all(one.code != other.code for other in (*advice, *useless)) else []
    if ahead and rows_help:
        advice.insert(sum(one.gain > ahead.gain for one in advice), about_rows(scorer, ahead, helps=True))
    elif ahead and ahead.gain < worthwhile / 2 and verdict != "no_signal":
        useless.insert(0, about_rows(scorer, ahead, helps=False))
    if verdict == "no_signal":
        advice = [Advice("more_columns", "Look for columns that carry information about the target.")]
    elif verdict == "good_fit" and loss * scorer.power >= scale:
        advice.insert(0, Advice("more_columns", "To do better, try new features."))
    elif verdict == "cut_short" and limit:
        advice.insert(0, more_time(limit))
    return Diagnosis(verdict, evidence, advice, useless, curves, ahead, find_drivers(experimenter))


def _rank(probe: Probe) -> float:
    """Of two like gains, the smaller change comes first."""
    return -probe.gain.size + (0.03 * abs(probe.gain.size) if probe.setting is None else 0)


def _why_cut_short(experimenter: Experimenter, ahead: Forecast | None) -> str | None:
    final = experimenter.searched.final
    if final.untried:
        return f"the time limit passed before any trial of {listing(final.untried)}"
    if cut := [pick.family for pick in experimenter.shipped.picks if pick.trial.was_cut]:
        return f"the time limit stopped {cut[0]} while it was still improving"
    if experimenter.skipped and not ahead:
        return "the time limit passed before any experiment on the choice could run"
    return None


def _by_probe(scorer: Scorer, probe: Probe) -> tuple[str, str]:
    gain = f"improved {scorer.metric.title} by {number(probe.gain.size)} on the same rows"
    if probe.setting == "link":
        return "high_bias", f"The model has the wrong shape: fitting the target's logarithm {gain}."
    if probe.flexible:
        return "high_bias", f"The model is too rigid: a more flexible {probe.family} {gain}."
    return "high_variance", f"The model fits noise: a steadier {probe.family} {gain}."


def _against_the_baseline(scorer: Scorer, estimate: Estimate) -> str:
    baseline = estimate.validated.baseline
    gain = estimate.validated.scored.compare(baseline.scored, scorer)
    rival = baseline.title if baseline.title == BEST_CONSTANT else f"the naive forecast, {baseline.title}"
    return (
        f"The model does not {'clearly ' * (gain.size > 0)}beat {rival}: its gain in {scorer.metric.title} is "
        f"{number(gain.size, 2)} ± {number(gain.margin, 2)}."
    )


def _twice_the_rows(scorer: Scorer, estimate: Estimate, ahead: Forecast, only: str = "") -> str:
    """In the numbers of the estimate and of the forecast, which the reader also sees."""
    now, then = estimate.validated.intervals[scorer.name].estimate, ahead.score.estimate
    return f"twice the rows should take {scorer.metric.title} from {number(now)} {only}to about {number(then)}"
