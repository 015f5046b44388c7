"""`fitgraph run` in a terminal: check the input, start the flow, show progress, then the summary."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from ..core.errors import OpenTaskError
from ..core.words import printable
from ..planning.plan import Plan, make_plan, read_problem
from ..record.destination import check_destination
from ..report.summary import labelled, summary_lines
from ..settings.definition import Settings
from ..settings.naming import file_name, run_name
from .prefect_server import prefect_api
from .stopping import stop_if_requested

_STYLES = {
    "Warning": "bold red",
    "Left out": "yellow",
    "Question": "yellow",
    "Verdict": "bold",
    "Nested": "bold",
    "Note": "dim",
}


def run_in_terminal(settings: Settings, out: str | None, renew_test: bool) -> None:
    if "PREFECT_LOGGING_LEVEL" not in os.environ:  # the log goes to Prefect, and the terminal shows the summary
        for level in ("HANDLERS_CONSOLE_LEVEL", "INTERNAL_LEVEL", "ROOT_LEVEL"):
            os.environ.setdefault(f"PREFECT_LOGGING_{level}", "CRITICAL")
    stamp = f"{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]
    folder = Path(out).expanduser() if out else Path("fitgraph-runs", file_name(run_name(settings)), stamp)
    check_destination(folder, settings.data)
    with _progress_bar() as show:
        show("read", 0.0)
        plan = _checked_plan(settings, renew_test)
        show("start Prefect and MLflow", 0.0)
        with prefect_api(meanwhile=_warm_up):
            from ..tasks import observers, steps
            from .select_model import select_model

            observers.progress.set(_announcing(show))
            observers.warnings.set(lambda text: print(f"Warning: {printable(text)}", file=sys.stderr))
            try:
                summary = select_model(settings, str(folder.resolve()), renew_test, steps.Handle(plan))
            finally:
                _send_last_events()
    _print_summary(summary, folder)


def _checked_plan(settings: Settings, renew_test: bool) -> Plan | None:
    """Refuses bad input before any server starts; but a name's ledger may settle what the table leaves open."""
    try:
        return make_plan(read_problem(settings))
    except OpenTaskError:
        if settings.is_named and not renew_test:
            return None
        raise


def _announcing(show: Callable[[str, float], None]) -> Callable[[str, float], None]:
    """Where there is no terminal for the bar, each step gets a line for the log."""
    announced: set[str] = set()

    def announce(name: str, share: float) -> None:
        stop_if_requested()
        show(name, share)
        if name not in announced and not sys.stderr.isatty():
            announced.add(name)
            print(f"{datetime.now():%H:%M:%S} {name}", file=sys.stderr, flush=True)

    return announce


def _warm_up() -> None:
    """Slow imports, done while the server starts on another core."""
    from ..tasks.tracker import Tracker

    Tracker()
    from ..report import figures  # noqa: F401
    from . import select_model  # noqa: F401


def _send_last_events() -> None:
    """Task states and logs travel in the background, and must arrive before the server stops."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=5)
    APILogWorker.drain_all(timeout=5)


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float], None]]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda name, share: None
        return
    columns = SpinnerColumn(), TextColumn("{task.description:<24}"), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=1.001)  # never complete, which would stop its clock
        yield lambda name, share: bar.update(task, description=name, completed=share)


def _print_summary(summary: dict[str, Any], folder: Path) -> None:
    places = [("Report", str(folder / "report.html")), ("MLflow", summary["link"])]
    if summary["link"] and not os.environ.get("MLFLOW_TRACKING_URI", "").startswith("http"):
        places.append(("", "(start it with: fitgraph ui)"))
    console, lines = Console(highlight=False), summary_lines(summary)
    if console.is_terminal:
        table = Table.grid(padding=(0, 1))
        table.add_column(width=11, no_wrap=True)
        for label, text in lines:
            table.add_row(Text(label, "bold"), Text(printable(text), _STYLES.get(label, "")))
        console.print(table)
    # Not wrapped, so that a link stays whole and a log can be searched.
    print(labelled(places if console.is_terminal else [*lines, *places]))
