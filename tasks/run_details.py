"""What MLflow's tables show of a run and its logged model: scores, parameters, tags and the dataset."""

import json
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag

from ..model.decision import RULE_PARTS
from ..record.record import Record
from ..report.summary import choice_name
from ..settings.naming import table_name
from .run import Run

_TYPES = {"number": "double", "boolean": "boolean", "date": "datetime"}  # the other kinds are text
_COLUMNS_LISTED = 2000  # MLflow limits the size of a schema


def log_details(run: Run, record: Record, model_id: str, note: str) -> None:
    summary, tracker = record.summary, run.tracker
    dataset = _dataset(table_name(run.settings), record)
    tracker.client.log_inputs(run.id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])])
    of_the_model: dict[str, Any] = {
        "model_id": model_id,
        "dataset_name": dataset.name,
        "dataset_digest": dataset.digest,
    }
    # A model takes a score only once, and a resumed run may come here again.
    scored = {metric.key for metric in tracker.client.get_logged_model(model_id).metrics or []}
    tracker.log(run.mlflow, {name: v for name, v in _scores(summary).items() if name not in scored}, **of_the_model)

    params = _as_text(record.settings | {"task": summary["task"], "metric": summary["metric"]}) | choice_params(summary)
    logged = tracker.client.get_run(run.id).data.params  # parameters cannot be changed
    new = {name: value for name, value in params.items() if name not in logged}
    tags = {f"version.{name}": version for name, version in summary["versions"].items()}
    tags["mlflow.runName"] = run.title(choice_name(summary["selected"]))
    tags["mlflow.note.content"] = note
    tags["fitgraph.findings"] = ", ".join(dict.fromkeys(finding.code for finding in record.findings))
    if summary["diagnosis"]:
        tags["fitgraph.verdict"] = summary["diagnosis"]["verdict"]
    tracker.log(run.mlflow, _other_metrics(summary), new, tags)


def choice_params(summary: dict[str, Any]) -> dict[str, str]:
    choice = summary["selected"]
    params = {"family": choice["family"], **choice["params"]}
    params |= {name: choice[name] for name in RULE_PARTS if name in choice}
    for place, member in enumerate(choice.get("members", []), 1):
        params[f"member_{place}"] = {"family": member["family"], "share": member["share"], **member["params"]}
    return _as_text({f"selected_{name}": value for name, value in params.items()})


def _as_text(params: dict[str, Any]) -> dict[str, str]:
    return {name: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for name, v in params.items()}


def _scores(summary: dict[str, Any]) -> dict[str, float | None]:
    scores: dict[str, float | None] = {}
    for part in ("nested", "test"):
        scores |= {f"{part}_{name}": value for name, value in (summary[part] or {}).items()}
        scores |= {f"{part}_{name}": both[part]["estimate"] for name, both in summary["metrics"].items() if both[part]}
        at_the_cut_off = (summary["decisions"] or {}).get(part) or {}
        scores |= {f"{part}_{name}": score["estimate"] for name, score in at_the_cut_off.items() if score}
    if held := (summary["ranges"] or {}).get("test"):
        scores["test_range_coverage"] = held["estimate"]
    return scores


def _other_metrics(summary: dict[str, Any]) -> dict[str, float | None]:
    metrics = {name: summary[name] for name in ("inner_best", "optimism", "trials")}
    metrics |= {f"baseline_{part}": score for part, score in summary["baseline"].items()}
    if check := summary["champion_check"]:
        metrics |= {"champion_estimate": check["estimate"], "champion_as_promised": check["as_promised"]}
    return metrics | {f"rows_{part}": rows for part, rows in summary["rows"].items()}


def _dataset(name: str, record: Record) -> Dataset:
    summary = record.summary
    kinds = dict(list(summary["columns"].items())[:_COLUMNS_LISTED])
    kinds[summary["target"]] = "category" if summary["classes"] else "number"
    columns = [
        {"name": column, "type": _TYPES.get(kind, "string"), "required": False} for column, kind in kinds.items()
    ]
    return Dataset(
        name=name[:200] or "table",
        digest=summary["fingerprint"],
        source_type="local",
        source=json.dumps({"uri": record.settings.get("data", "a DataFrame")}),
        schema=json.dumps({"mlflow_colspec": columns}),
        profile=json.dumps({"num_rows": sum(summary["rows"].values())}),
    )
