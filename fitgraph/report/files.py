"""Writes the files of `--out`."""

from collections.abc import Callable
from pathlib import Path

from ..record.record import Record
from ..record.storage import write_record
from ..tables.spreadsheet import write_csv
from .figures import Figures
from .page import report_html


def write_files(record: Record, figures: Figures, save_model: Callable[[Path], object], folder: Path) -> None:
    """Everything, into an empty folder."""
    write_record(record, folder)
    _write_figures(figures, folder / "figures")
    write_page(record, figures, folder)
    save_model(folder / "model")


def write_page(record: Record, figures: Figures, folder: Path) -> Path:
    (path := folder / "report.html").write_text(report_html(record, figures), encoding="utf-8")
    return path


def _write_figures(figures: Figures, folder: Path) -> None:
    folder.mkdir()
    for name in figures:
        write_csv(figures.chart(name).table, folder / f"{name}.csv")
        for form in ("png", "svg"):
            (folder / f"{name}.{form}").write_bytes(figures.image(name, form))
