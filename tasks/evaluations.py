"""Logs how a shipped model did on new rows."""

import json
import uuid
from typing import Any

from ..report.checks import evaluation_lines
from ..report.summary import lines_markdown
from .scratch import scratch
from .tracker import Tracker


def log_evaluation(evaluation: dict[str, Any], sources: dict[str, str] | None = None) -> dict[str, Any]:
    """As a run of NAME/evaluations. `sources` name the model and the data. Returns it with `run_id` and `link`."""
    tracker, token = Tracker(), {"fitgraph.token": uuid.uuid4().hex}
    experiment = tracker.experiment(f"{evaluation['name']}/evaluations")
    outcome = {True: "as promised", False: "promise broken", None: "no promise"}[evaluation["as_promised"]]
    metrics = {name: evaluation[name] for name in ("estimate", "low", "high", "rows", "as_promised")}
    metrics |= {f"promised_{end}": value for end, value in (evaluation["promised"] or {}).items()}
    tags = {"mlflow.note.content": lines_markdown(evaluation_lines(evaluation)), "fitgraph.outcome": outcome}

    def log() -> str:
        run = next(tracker.runs([experiment], token), None)  # left by an earlier attempt
        run = run or tracker.client.create_run(experiment, None, token, f"{evaluation['rows']:,} rows: {outcome}")
        tracker.log(run, metrics, {"metric": evaluation["metric"], **(sources or {})}, tags)
        with scratch() as folder:
            (path := folder / "evaluation.json").write_text(json.dumps(evaluation, indent=2), encoding="utf-8")
            tracker.client.log_artifact(run.info.run_id, str(path))
        tracker.client.set_terminated(run.info.run_id)
        return str(run.info.run_id)

    run_id = tracker.retry(log)
    return evaluation | {"run_id": run_id, "link": tracker.link(f"experiments/{experiment}/runs/{run_id}")}
