"""The whole `fitgraph run` process, with warm stores, beside plain Prefect + Optuna + MLflow scripts."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import fitgraph

from .common import COMMAND, datasets, generated, header, row, step_seconds, timed

QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}
TABLES = {"telco_churn": "Churn", "concrete": "strength", "california_housing": "median_house_value"}


def main():
    with TemporaryDirectory() as folder:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "MLFLOW_"))}
        env = inherited | QUIET | {"FITGRAPH_HOME": f"{folder}/home", "PREFECT_HOME": f"{folder}/prefect"}

        def seconds(*command, times=2, check=True):
            return timed(lambda: subprocess.run(command, env=env, cwd=folder, check=check, capture_output=True), times)[
                0
            ]

        generated(2500, 8).to_csv(f"{folder}/t.csv", index=False)
        script = [sys.executable, "-P", Path(__file__).with_name("plain_script.py")]
        ridge = "{ridge: {degree: [1, 2, 3], lambda: {low: 1e-3, high: 1e3}}}"
        ours = seconds(COMMAND, "run", "t.csv", "--target", "y", "--families", ridge, times=3)
        empty, plain = seconds(*script, "empty", times=3), seconds(*script, "t.csv", times=1)
        header("work", "fitgraph, s", "beside, s", "ratio")
        row("polynomial ridge on 2,500 × 8, beside the plain script", ours, plain, f"{plain / ours:.1f}× faster")
        row("the same 18 trials, beside an empty flow", ours, empty, f"{ours / empty:.2f}× its time")
        row("fitgraph --help", seconds(COMMAND, "--help"), "", "")
        row("a misspelt setting", seconds(COMMAND, "run", "--targt", "y", check=False), "", "")
        if public := datasets():
            header("default run", "whole command, s", "diagnosis, s", "figures and report, s", "the two add")
            for name, target in TABLES.items():
                whole = seconds(COMMAND, "run", public.resolve() / f"tables/{name}.csv.gz", "--target", target, times=1)
                diagnosis = step_seconds(f"{folder}/home")["diagnose"]  # drawing is timed below, apart from logging
                result = fitgraph.select(public / f"tables/{name}.csv.gz", target)
                report = timed(lambda result=result: result.save(f"{folder}/saved"))[0]
                row(name, whole, diagnosis, report, f"{(diagnosis + report) / (whole - diagnosis - report):.0%}")
