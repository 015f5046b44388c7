"""The verdict, from what the experiments measured."""

from dataclasses import dataclass, field

from ..estimate import Estimate
from ..findings import Finding
from ..report.words import number
from ..search.nested import Searched
from ..search.session import Session
from .advice import Advice, about_rows, skip_probe, try_probe
from .bench import Bench
from .drift import find_drift
from .importance import start_importance
from .learning import Forecast, LearningCurve, forecast, learning_curves
from .probes import Probe, run_probes
from .sweeps import Sweep, sweep_families

# A gain must be real, and worth having: these are its one-sided chance and its share of the loss.
_CHANCE, _WORTHWHILE = 0.05, 0.03


@dataclass(frozen=True)
class Diagnosis:
    sweeps: dict[str, list[Sweep]]
    verdict: str | None = None
    evidence: str = ""
    advice: list[Advice] = field(default_factory=list)
    will_not_help: list[Advice] = field(default_factory=list)
    curves: list[LearningCurve] = field(default_factory=list)
    forecast: Forecast | None = None
    importance: dict[str, float] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def diagnose(session: Session, searched: Searched, estimate: Estimate) -> Diagnosis:
    bench, scorer, findings = (
        Bench(session, searched),
        session.plan.problem.scorer,
        find_drift(session.plan.problem, estimate),
    )
    if not session.plan.settings.diagnose:
        return Diagnosis(sweep_families(bench), findings=findings)
    curves = learning_curves(bench)
    importance = start_importance(bench)
    probes = sorted(run_probes(bench), key=_rank)
    ahead = forecast(bench, curves[0], estimate) if curves else None
    worthwhile = _WORTHWHILE * _scale(scorer.name) * scorer.loss(searched.final.best_single.score)
    # Several ideas were tried, each along a path, so each must clear a higher bar.
    helpful = [p for p in probes if p.gain.chance < _CHANCE / (1 + p.tried**0.5) and p.gain.size > worthwhile]
    needs_rows = ahead is not None and ahead.chance < _CHANCE and ahead.gain > worthwhile / 2

    advice = [try_probe(bench, probe) for probe in helpful]
    useless = [skip_probe(scorer, p) for p in probes if p.gain.size + p.gain.error < worthwhile]
    useless = list({one.code: one for one in reversed(useless) if all(one.code != a.code for a in advice)}.values())[
        ::-1
    ]
    verdict, evidence = _verdict(bench, estimate, helpful, ahead, needs_rows)
    if verdict == "no_signal":
        advice = [Advice("more_columns", "Look for columns that carry information about the target.")]
    elif ahead and needs_rows:
        advice.insert(sum(one.gain > ahead.gain for one in advice), about_rows(scorer, ahead, helps=True))
    elif ahead and ahead.gain < worthwhile / 2:
        useless.insert(0, about_rows(scorer, ahead, helps=False))
    return Diagnosis(sweep_families(bench), verdict, evidence, advice, useless, curves, ahead, importance(), findings)


def _rank(probe: Probe) -> float:
    """Of two like gains, the smaller change comes first."""
    return -probe.gain.size + (0.03 * abs(probe.gain.size) if probe.setting is None else 0)


def _scale(metric: str) -> int:
    return 2 if metric in ("mse", "r2") else 1


def _verdict(
    bench: Bench, estimate: Estimate, helpful: list[Probe], ahead: Forecast | None, needs_rows: bool
) -> tuple[str, str]:
    title = bench.judge.scorer.metric.title
    signal, has_signal = (
        estimate.validated.scored.gain_over(estimate.validated.constant, bench.judge.scorer),
        estimate.has_signal,
    )
    # A model can be worse than a constant, so that improving on it still shows no signal.
    helpful = [probe for probe in helpful if has_signal or probe.over_constant.chance < _CHANCE / 10]
    if not has_signal and not helpful:
        return "no_signal", (
            f"The model does not clearly beat a constant: its gain in {title} is {number(signal.size, 2)} "
            f"± {number(signal.margin, 2)}."
        )
    if helpful and not (ahead and needs_rows and ahead.gain > helpful[0].gain.size):
        best, gain = helpful[0], f"improved {title} by {number(helpful[0].gain.size)} on the same rows"
        if best.flexible:
            return "high_bias", f"The model is too rigid: a more flexible {best.family} {gain}."
        return "high_variance", f"The model fits noise: a steadier {best.family} {gain}."
    if ahead and needs_rows:
        return "high_variance", (
            f"The model is still learning: twice the rows should improve {title} by about {number(ahead.gain, 2)}."
        )
    curve = "twice the rows promise no clear gain" if ahead else "no learning curve could be measured"
    return "good_fit", f"Nothing that was tried does clearly better, and {curve}. New columns are the likeliest way on."
