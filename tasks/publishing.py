"""Sends a result to MLflow, to Prefect and to the output folder. Any part may be repeated."""

import json
import shutil
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mlflow.entities import Dataset, DatasetInput, LoggedModelOutput
from prefect.artifacts import create_markdown_artifact

from ..api.result import Result
from ..core.findings import Finding
from ..record.folder import install, write_files, write_record
from ..report.summary import summary_markdown
from .champions import add_selection
from .models import save_mlflow_model
from .promotion import register
from .run import Run
from .scratch import scratch
from .trial_runs import log_trials

_WORN_LOOKS = 20


def publish_result(run: Run, result: Result, out: Path | None) -> dict[str, Any]:
    """The result's record, with a `link` to its run."""
    tracker = run.tracker
    assert run.checkpoint
    run.checkpoint["publishing"] = True
    result.run_id, result.looks, result.history = run.id, run.looks, _wear(run)
    with scratch() as temporary:
        (files := temporary / "files").mkdir()
        write_files(result, files, lambda folder: save_mlflow_model(result.model, folder))
        if out:
            install(files, out, run.settings.data)  # first, so that an outage cannot keep the result from the user
        trials = log_trials(run, result)
        # MLflow keeps the model once, as a logged model. runs:/ID/model still leads to it.
        model = shutil.copytree(files / "model", temporary / "model")
        for path in (path for path in files.iterdir() if path.name != "model"):
            tracker.retry(partial(tracker.client.log_artifact, run.id, str(path)))
        if run.ledger:
            add_selection(result, files, model)
        model_id = tracker.retry(lambda: _log_model(run, model))
        if run.ledger:
            result.champion = tracker.retry(lambda: register(run, result, model_id))
            for path in write_record(result, files):
                tracker.retry(partial(tracker.client.log_artifact, run.id, str(path)))
            if out:
                install(files, out, run.settings.data)
    record = result.to_dict()
    note = summary_markdown(record) + "  \n" + _links(run, trials, model_id)
    tracker.retry(lambda: _log_summary(run, record, note))
    create_markdown_artifact(note, description="fitgraph summary")
    return record | {"link": tracker.link(f"experiments/{run.experiment}/runs/{run.id}")}


def _wear(run: Run) -> list[Finding]:
    if run.looks < _WORN_LOOKS:
        return []
    fix = "Draw new ones with fitgraph run --renew-test" if run.ledger else "Trust the nested estimate, or get new rows"
    return [
        Finding(
            "test_worn",
            f"These test rows have been looked at {run.looks} times, and now flatter the best model. {fix}.",
        )
    ]


def _log_model(run: Run, folder: Path) -> str:
    client = run.tracker.client
    found = client.search_logged_models([run.experiment], f"source_run_id = '{run.id}'")
    model = found[0] if found else client.create_logged_model(run.experiment, "model", run.id)
    client.log_model_artifacts(model.model_id, str(folder))
    client.finalize_logged_model(model.model_id, "READY")
    if not getattr(client.get_run(run.id).outputs, "model_outputs", None):
        client.log_outputs(run.id, [LoggedModelOutput(model.model_id, 0)])
    return str(model.model_id)


def _links(run: Run, trials: str, model_id: str) -> str:
    of_this_run = quote(f"tags.`fitgraph.run_id` = '{run.id}'", safe="")
    links = {
        "Trials": run.tracker.link(f"experiments/{trials}/runs", f"&searchFilter={of_this_run}"),
        "Model": run.tracker.link(f"experiments/{run.experiment}/models/{model_id}"),
    }
    # A local UI may be on any port, so its pages link to each other without one.
    links = {name: link if run.tracker.is_server else link[link.find("#") :] for name, link in links.items()}
    return " · ".join(f"[{name}]({link})" for name, link in (links | {"Prefect run": run.prefect_link}).items() if link)


def _log_summary(run: Run, record: dict[str, Any], note: str) -> None:
    metrics = {name: record[name] for name in ("inner_best", "optimism", "trials")}
    metrics |= {f"baseline_{part}": score for part, score in record["baseline"].items()}
    metrics |= {f"rows_{part}": rows for part, rows in record["rows"].items()}
    for part in ("nested", "test"):
        metrics |= {f"{part}_{name}": value for name, value in (record[part] or {}).items()}
        metrics |= {
            f"{part}_{name}": scores[part]["estimate"] for name, scores in record["metrics"].items() if scores[part]
        }

    def text(value: Any) -> str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    params = run.settings.stored() | {"task": record["task"], "metric": record["metric"]}
    params |= {"selected_family": record["selected"]["family"]}
    params |= {f"selected_{name}": value for name, value in record["best_single"]["params"].items()}
    tags = {f"version.{name}": version for name, version in record["versions"].items()} | {"mlflow.note.content": note}
    tags |= {"fitgraph.verdict": record["diagnosis"]["verdict"]} if record["diagnosis"] else {}
    tags["fitgraph.findings"] = ", ".join(dict.fromkeys(finding["code"] for finding in record["findings"]))
    logged = run.tracker.client.get_run(run.id).data.params  # parameters cannot be changed
    run.tracker.log(run.mlflow, metrics, {k: text(v) for k, v in params.items() if k not in logged}, tags)
    data = Dataset(run.name, record["fingerprint"], "local", json.dumps({"uri": params.get("data")}))
    run.tracker.client.log_inputs(run.id, [DatasetInput(data)])
