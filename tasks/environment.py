"""Where state lives, and the defaults that must be set before Prefect and MLflow are imported."""

import os
from pathlib import Path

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
    # MLflow would repeat a request blindly, and might log it twice. `Tracker.persist` retries instead.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
}


def home() -> Path:
    return Path(os.environ.get("FITGRAPH_HOME") or "~/.fitgraph").expanduser().resolve()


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
