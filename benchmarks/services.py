"""Servers on loopback for the benchmarks, and each interface as a function of the settings."""

import logging
import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import httpx
import psutil

import fitgraph
from fitgraph.settings.definition import make_settings
from fitgraph.settings.file import to_yaml

from .common import COMMAND


@contextmanager
def prefect_server(folder):
    """One warm server for flows and commands alike, with a fresh home in `folder`."""
    with patch.dict(os.environ, FITGRAPH_HOME=folder):
        from fitgraph.flows.prefect_server import prefect_api

        os.environ["PREFECT_LOGGING_LEVEL"] = "CRITICAL"
        with prefect_api(meanwhile=lambda: None):
            from prefect.events.worker import EventsWorker
            from prefect.settings import get_current_settings

            api = get_current_settings().api
            os.environ.update(PREFECT_API_URL=api.url, PREFECT_API_AUTH_STRING=api.auth_string.get_secret_value())
            yield
            EventsWorker.drain_all(timeout=5)


@contextmanager
def mlflow_server(folder):
    """Runs log to it meanwhile."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    command = [Path(COMMAND).with_name("mlflow"), "server", "--backend-store-uri", f"sqlite:///{folder}/server.db"]
    server = psutil.Popen(
        [*command, "--host", "127.0.0.1", "--port", port, "--workers", "1"], cwd=folder,
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
    )  # fmt: skip
    try:
        while server.poll() is None:
            with suppress(httpx.HTTPError):
                httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).raise_for_status()
                break
            time.sleep(0.2)
        with patch.dict(os.environ, MLFLOW_TRACKING_URI=f"http://127.0.0.1:{port}"):
            yield
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()


@contextmanager
def dask_cluster():
    from distributed import LocalCluster

    logging.getLogger("distributed").setLevel(logging.ERROR)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        yield cluster.scheduler_address


def through_select(settings, folder):
    fitgraph.select(**settings)


def through_flow(settings, folder):
    from fitgraph.flows.select_model import select_model

    select_model(make_settings(settings), f"{folder}/out")


def through_command(settings, folder, kill_after=None):
    Path(folder, "c.yaml").write_text(to_yaml(settings), encoding="utf-8")
    command = [COMMAND, "run", "--config", "c.yaml", "--out", "out"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, timeout=kill_after)
