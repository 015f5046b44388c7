"""Real commands and servers, on loopback, each in a home of its own."""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import requests

from fitgraph.tasks import environment  # noqa: F401  (turns telemetry off before MLflow is imported)

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parent.parent
QUICK = ["--families", "{ridge: {degree: [1, 2]}}", "--no-diagnose"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=120, pause=0.2):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "waited in vain"
        time.sleep(pause)
    return value


def answers(url):
    with suppress(requests.RequestException):
        return requests.get(url, timeout=5).ok
    return False


@contextmanager
def running(command, **options):
    """A process that is ended, with its children, on the way out."""
    process = psutil.Popen([str(part) for part in command], **options)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


@contextmanager
def mlflow_server(store, folder, port):
    command = [BIN / "mlflow", "server", "--backend-store-uri", store, "--artifacts-destination", folder / "artifacts"]
    env = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    options = {"env": env, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running([*command, "--host", "127.0.0.1", "--port", port, "--workers", "1"], **options):
        wait_until(lambda: answers(f"http://127.0.0.1:{port}/health"))
        yield


@contextmanager
def web_server(respond, context=None):
    """Yields its address. `respond` takes the request's handler and body, and returns a status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            status, headers, body = respond(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True) if context else server.socket
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Home:
    def __init__(self, folder, like=None, **variables):
        self.folder, self.path = folder, folder / "home"
        if like:
            shutil.copytree(like, self.path)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_", "DO_NOT_TRACK"))}
        self.temporary = folder / ".temporary"
        self.temporary.mkdir(exist_ok=True)
        places = {"FITGRAPH_HOME": str(self.path), "HOME": str(folder), "TMPDIR": str(self.temporary)}
        self.env = inherited | places | variables

    def start(self, *arguments, **options):
        return running([BIN / "fitgraph", *arguments], env=self.env, cwd=self.folder, **options)

    def call(self, *arguments, status=0):
        command = [BIN / "fitgraph", *map(str, arguments)]
        done = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=400)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def run(self, *arguments, out="out"):
        self.call("run", *arguments, "--out", out)
        return json.loads((self.folder / out / "result.json").read_text())

    @property
    def client(self):
        from mlflow import MlflowClient

        return MlflowClient(self.env.get("MLFLOW_TRACKING_URI", f"sqlite:///{self.path}/mlflow.db"))

    def runs(self, name):
        """Oldest first."""
        experiment = self.client.get_experiment_by_name(name)
        return self.client.search_runs([experiment.experiment_id], order_by=["start_time ASC"]) if experiment else []

    def query(self, database, sql):
        with closing(sqlite3.connect(self.path / database, timeout=30)) as connection:
            return [row[0] if len(row) == 1 else row for row in connection.execute(sql)]

    def flow_states(self):
        return self.query("prefect/prefect.db", "select state_type from flow_run")

    def files_with(self, text):
        return [path for path in self.folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]

    def python(self, code, *arguments):
        command = [sys.executable, "-c", code, *arguments]
        return subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=400)

    def processes(self):
        """Every live process that uses this home."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [process] * (process.environ().get("FITGRAPH_HOME") == str(self.path))
        return found


def same_numbers(first, second):
    """Two records, apart from what names the run."""
    first, second = (
        {**r, "run_id": None, "champion": None, "test": {**r["test"], "looks": 1}} for r in (first, second)
    )
    return first == second


def blocks(page, language):
    """The code blocks of a page of the manual."""
    text = (ROOT / ("README.md" if page == "README" else f"docs/{page}.md")).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
