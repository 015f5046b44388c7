"""Where state lives, and the defaults that must be set before Prefect and MLflow are imported."""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

lazy from filelock import BaseFileLock, FileLock

_NO_TELEMETRY = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}
_DEFAULTS = {
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    # MLflow would repeat a request blindly, and might log it twice. `Tracker.retry` retries instead.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
    # Settings can name code to run, so no web page may call a server that Prefect starts by itself on our database.
    "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "http://127.0.0.1:4200",
}
_LOOPBACK = ("127.0.0.1", "localhost")


def home() -> Path:
    return Path(os.environ.get("FITGRAPH_HOME") or "~/.fitgraph").expanduser().resolve()


def private_home() -> Path:
    """The home, made if need be, and closed to other users."""
    (folder := home()).mkdir(parents=True, exist_ok=True)
    mode = folder.stat().st_mode
    if not mode & stat.S_ISVTX:  # which marks a folder that belongs to everyone, such as /tmp
        with suppress(PermissionError):  # someone else's, such as a container's volume
            folder.chmod(stat.S_IMODE(mode) & ~(stat.S_IRWXG | stat.S_IRWXO))
    return folder


def lock_of(work: str, name: str) -> BaseFileLock:
    """Lets the processes of this home take turns at one kind of work on one name."""
    (locks := private_home() / "locks").mkdir(exist_ok=True)
    return FileLock(locks / f"{work}-{hashlib.sha256(name.encode()).hexdigest()[:24]}.lock")


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{(home() / 'mlflow.db').as_posix()}"


def set_defaults() -> None:
    defaults = _NO_TELEMETRY | _DEFAULTS
    # This one overrides the others, so it would undo a user's choice to turn one on.
    if all(os.environ.get(name, off).lower() == off for name, off in _NO_TELEMETRY.items()):
        defaults["DO_NOT_TRACK"] = "1"
    if not Path("~/.prefect/profiles.toml").expanduser().exists():
        defaults["PREFECT_HOME"] = str(home() / "prefect")
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
    _keep_loopback_from_the_proxy()


def _keep_loopback_from_the_proxy() -> None:
    if not {"http_proxy", "https_proxy", "all_proxy"} & set(map(str.lower, os.environ)):
        return
    listed = (os.environ.get(name, "") for name in ("no_proxy", "NO_PROXY"))
    hosts = [host.strip() for text in listed for host in text.split(",") if host.strip()]
    if "*" not in hosts:
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(dict.fromkeys([*hosts, *_LOOPBACK]))
