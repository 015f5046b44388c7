"""report.html, and the summary that a notebook shows."""

from base64 import b64encode
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..core.words import VERDICTS, number
from ..record.methods import methods_paragraph
from ..scoring.metrics import METRICS
from .summary import choice_text, interval_text, summary_lines

if TYPE_CHECKING:
    from ..api.result import Result

_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.filters |= {"number": number, "interval": interval_text, "choice": choice_text}


def report_html(result: "Result") -> str:
    record, figures = result.to_dict(), result.figures
    return _TEMPLATES.get_template("report.html").render(
        record=record,
        lines=summary_lines(record),
        verdicts=VERDICTS,
        metrics=METRICS,
        images={name: b64encode(figures.image(name, "svg")).decode() for name in figures},
        fitting_graphs=figures.fitting_graphs,
        methods=methods_paragraph(result),
    )


def notebook_html(result: "Result") -> str:
    return _TEMPLATES.get_template("summary.html").render(lines=summary_lines(result.to_dict()))
