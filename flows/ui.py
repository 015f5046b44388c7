"""`fitgraph ui`: the MLflow UI, on loopback only."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ..core.children import start_script
from ..core.errors import InputError, ServiceError
from ..tasks.environment import home
from ..tasks.scratch import scratch
from ..tasks.tracker import UI_PORT, Tracker

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_EXPERIMENTS_SEARCHED = 500  # the newest ones


def serve_ui(port: int | None) -> None:
    tracker, port = Tracker(), port or UI_PORT
    route = tracker.retry(lambda: _latest_runs(tracker))
    if tracker.is_server:
        print(f"Your MLflow server has the UI: {tracker.link(route)}")
        return
    if not tracker.link(route):
        raise InputError("The store in MLFLOW_TRACKING_URI has a UI of its own; open that.")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError, OverflowError:
        raise InputError(f"Port {port} is not free; choose another with --port.") from None
    server = [sys.executable, "-P", "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": tracker.uri,  # not an argument, which every user could read
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    print(f"The MLflow UI is starting at http://127.0.0.1:{port}/#/{route}?workflowType=machine_learning", flush=True)
    with scratch() as temporary, (home() / "ui.log").open("w") as log, suppress(KeyboardInterrupt):
        environment["TMPDIR"] = str(temporary)
        options = {"cwd": home(), "stdout": log, "stderr": subprocess.STDOUT}
        supervisor = start_script(_SUPERVISOR, [*server, "--workers", "1"], environment, **options)
        try:
            supervisor.wait()
        finally:
            supervisor.communicate()  # closes its input, and waits for it
        raise ServiceError(f"The MLflow UI stopped; see {log.name}.")


def _latest_runs(tracker: Tracker) -> str:
    """The page of runs that has the latest selection. The UI's own start page is about setting up GenAI."""
    found = tracker.client.search_experiments(max_results=_EXPERIMENTS_SEARCHED)
    experiments = [experiment.experiment_id for experiment in found]
    latest = tracker.client.search_runs(experiments, "tags.`fitgraph.token` != ''", max_results=1) if found else []
    return f"experiments/{latest[0].info.experiment_id}/runs" if latest else "experiments"
