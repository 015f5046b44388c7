"""`fitgraph ui`: the MLflow UI, on loopback only."""

import os
import socket
import subprocess
import sys
from contextlib import suppress

import psutil

from ..errors import InputError, ServiceError
from ..tasks.environment import home
from ..tasks.tracker import UI_PORT, Tracker


def serve_ui(port: int | None) -> None:
    tracker, port = Tracker(), port or UI_PORT
    if tracker.is_server:
        print(f"Your MLflow server has the UI: {tracker.link('experiments')}")
        return
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError):
        raise InputError(f"Port {port} is not free; choose another with --port.") from None
    command = [
        sys.executable,
        "-P",
        "-m",
        "mlflow",
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": tracker.uri,  # not an argument, which every user could read
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    print(
        f"The MLflow UI is starting at http://127.0.0.1:{port}/#/experiments?workflowType=machine_learning", flush=True
    )
    with (home() / "ui.log").open("w") as log, suppress(KeyboardInterrupt):
        server = psutil.Popen(command, env=environment, cwd=home(), stdout=log, stderr=subprocess.STDOUT)
        try:
            server.wait()
        finally:
            _end(server)
        raise ServiceError(f"The MLflow UI stopped; see {log.name}.")


def _end(server: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        family = [server, *server.children(recursive=True)]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        for process in psutil.wait_procs(family, timeout=5)[1]:
            process.kill()
