"""A default `fitgraph run` on 100,000 and on 1,000,000 rows of 50 columns."""

import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from .common import COMMAND, generated, header, row, step_seconds, timed
from .reading import write


def main(*sizes):
    header("rows", "seconds", "peak memory, GB", "test RMSE", "steps of over 2 s")
    with TemporaryDirectory() as folder:
        for rows in map(int, sizes or (100_000, 1_000_000)):
            write(generated(rows, 49).round(5), path := Path(folder, "t.csv"))
            options = {"cwd": folder, "env": os.environ | {"FITGRAPH_HOME": folder}, "stdout": subprocess.DEVNULL}
            process = subprocess.Popen([COMMAND, "run", path, "--target", "y", "--out", f"out{rows}"], **options)
            seconds, (_, status, usage) = timed(lambda process=process: os.wait4(process.pid, 0))
            assert status == 0
            steps = ", ".join(f"{name} {spent:.0f}" for name, spent in step_seconds(folder).items() if spent > 2)
            error = json.loads(Path(folder, f"out{rows}", "result.json").read_bytes())["test"]["estimate"]
            gigabytes = usage.ru_maxrss * 1024 / 1e9  # Linux counts in KiB
            row(f"{rows:,}", round(seconds), gigabytes, f"{error:.5f}", steps)
