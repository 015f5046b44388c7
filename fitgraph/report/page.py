"""report.html, and the summary that a notebook shows."""

from base64 import b64encode
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..core.errors import counted
from ..core.words import VERDICTS, interval_text, number, percent, share_text
from ..record.frames import worst_rows_frame
from ..record.record import Record
from ..scoring.metrics import METRICS
from ..settings.definition import make_settings
from ..settings.naming import table_name
from . import in_use
from .canvas import Caption
from .figures import Figures
from .summary import choice_text, question_text, summary_lines

_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.filters |= {
    "number": number,
    "percent": percent,
    "interval": interval_text,
    "share": share_text,
    "choice": choice_text,
    "counted": counted,
}


@dataclass(frozen=True)
class _Drawing:
    caption: Caption | None
    svg: str  # in Base64


def report_html(record: Record, figures: Figures) -> str:
    summary, lines = record.summary, summary_lines(record.summary)
    fitting_graphs: dict[str, list[str]] = {summary["best_single"]["family"]: []}
    for name, chart in record.charts.items():
        if chart.family:
            fitting_graphs.setdefault(chart.family, []).append(name)
    drawings = {name: figures.for_a_page(name) for name in figures}
    return _TEMPLATES.get_template("report.html").render(
        record=summary,
        table=table_name(make_settings(record.settings)) if "data" in record.settings else None,
        name=record.settings.get("name"),
        label=record.settings.get("label"),
        finished=record.finished and datetime.fromisoformat(record.finished),
        said={label: [text for own, text in lines if own == label] for label, _ in lines},
        question=question_text(summary),
        overview=_overview(summary),
        verdicts=VERDICTS,
        metrics=METRICS | {summary["metric"]: record.metric},
        drawings={name: _Drawing(caption, b64encode(svg).decode()) for name, (caption, svg) in drawings.items()},
        fitting_graphs=fitting_graphs,
        slice_figures=[name for name, chart in record.charts.items() if chart.kind == "slices"],
        worst_rows=worst_rows_frame(record),
        methods=record.methods,
    )


def _overview(summary: dict[str, Any]) -> list[str]:
    """How close the predictions are, what drives them, where they are weakest, and what to do next."""
    weakest = [f"It is weakest {text[0].lower()}{text[1:]}" for text in in_use.weak_spots(summary, ": ")[:1]]
    if summary["slices"] and not weakest and summary["beats_baseline"]:
        weakest = ["No group of rows that was checked has clearly larger errors than the rest."]
    advice = summary["diagnosis"]["advice"][:1] if summary["diagnosis"] else []
    next_step = [one["message"].partition(" Paste: ")[0] for one in advice]
    return list(filter(None, [in_use.closeness_text(summary), in_use.drivers_text(summary), *weakest, *next_step]))


def notebook_html(record: Record) -> str:
    return _TEMPLATES.get_template("summary.html").render(lines=summary_lines(record.summary))
