"""Starts the scripts that serve for as long as this process lives."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def start_script(script: Path, arguments: list[str], env: Mapping[str, str], **options: Any) -> subprocess.Popen[Any]:
    """The script ends when its standard input closes, as it does when the `with` block or this process ends."""
    # -P keeps the user's folder off its import path. In its own session, Ctrl-C reaches it only through us,
    # after the run's last state is written.
    return subprocess.Popen(
        [sys.executable, "-P", str(script), *arguments],
        stdin=subprocess.PIPE,
        env=env,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **options,
    )
