"""Names that come from the user's text."""

import re
from pathlib import PurePath

from .definition import Settings


def file_name(text: str) -> str:
    """Safe on every system."""
    return re.sub(r"[^\w-]+", "_", text).strip("_")[:80] or "_"


def table_name(settings: Settings) -> str:
    data = (settings.data or "table").removeprefix("example:")
    return "query" if settings.query else PurePath(data).name.split(".")[0]


def run_name(settings: Settings) -> str:
    """Of the MLflow experiment, and of the registered model."""
    return settings.name or f"{file_name(table_name(settings))}-{file_name(settings.target)}"
