"""report.html, and the summary that a notebook shows."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..core.words import VERDICTS, interval_text, number, share_text
from ..record.frames import worst_rows_frame
from ..record.record import Record
from ..scoring.metrics import METRICS
from .figures import Figures
from .summary import choice_text, summary_lines

_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.filters |= {"number": number, "interval": interval_text, "share": share_text, "choice": choice_text}


def report_html(record: Record, figures: Figures) -> str:
    fitting_graphs: dict[str, list[str]] = {record.summary["best_single"]["family"]: []}
    for name, chart in record.charts.items():
        if chart.family:
            fitting_graphs.setdefault(chart.family, []).append(name)
    return _TEMPLATES.get_template("report.html").render(
        record=record.summary,
        lines=summary_lines(record.summary),
        verdicts=VERDICTS,
        metrics=METRICS | {record.summary["metric"]: record.metric},
        slice_figures=[name for name, chart in record.charts.items() if chart.kind == "slices"],
        worst_rows=worst_rows_frame(record),
        images={name: b64encode(figures.image(name, "svg")).decode() for name in figures},
        fitting_graphs=fitting_graphs,
        methods=record.methods,
    )


def notebook_html(record: Record) -> str:
    return _TEMPLATES.get_template("summary.html").render(lines=summary_lines(record.summary))
