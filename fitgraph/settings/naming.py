"""Names that come from the user's text."""

import re
from pathlib import PurePath

from .definition import Settings


def file_name(text: str) -> str:
    """Safe on every system."""
    return re.sub(r"[^\w-]+", "_", text).strip("_")[:80] or "_"


def run_name(settings: Settings) -> str:
    if settings.name:
        return settings.name
    data = (settings.data or "table").removeprefix("example:")
    source = "query" if settings.query else PurePath(data).name.split(".")[0]
    return f"{file_name(source)}-{file_name(settings.target)}"
