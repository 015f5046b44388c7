"""The model in MLflow's format."""

import warnings
from pathlib import Path
from typing import Any

import mlflow.pyfunc
from mlflow.entities import LoggedModelOutput
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

from ..model.estimator import Model
from ..model.schema import Column
from ..shipping.saved_model import describe, package_name, requirements, write_code, write_pickle
from .scratch import scratch
from .tracker import Tracker, as_params

_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}


def save_mlflow_model(model: Model, folder: Path) -> None:
    # MLflow asks for an input example, which would put a row of the user's data in the model.
    with scratch() as temporary, warnings.catch_warnings(action="ignore"):
        write_pickle(model, pickle := temporary / "model.pkl")
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=f"{package_name()}.model.loader",
            data_path=str(pickle),
            code_paths=[str(write_code(temporary))],
            signature=_signature(model),
            pip_requirements=requirements(model),
        )
    describe(folder, "data/model.pkl")


def log_model(tracker: Tracker, run: Any, folder: Path, params: dict[str, str], description: str) -> str:
    """Returns the logged model's id."""
    client, experiment, run_id = tracker.client, run.info.experiment_id, run.info.run_id
    found = client.search_logged_models([experiment], f"source_run_id = '{run_id}'")
    tags = {"mlflow.note.content": description}
    model = found[0] if found else client.create_logged_model(experiment, "model", run_id, tags, as_params(params))
    client.log_model_artifacts(model.model_id, str(folder))
    client.finalize_logged_model(model.model_id, "READY")
    if not getattr(client.get_run(run_id).outputs, "model_outputs", None):
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
    return str(model.model_id)


def _signature(model: Model) -> ModelSignature:
    classes = getattr(model, "classes_", None)
    prediction = "double" if classes is None else _TYPES.get(classes.dtype.kind, "string")
    outputs: list[Any] = [ColSpec("double", f"probability_{label}") for label in ([] if classes is None else classes)]
    inputs: list[Any] = [ColSpec(_input_type(column), column.name) for column in model.schema_.columns]
    outputs.insert(0, ColSpec(prediction, "prediction"))
    if model.ranges_ is None:
        return ModelSignature(Schema(inputs), Schema(outputs))
    outputs += [ColSpec("double", end, required=False) for end in ("low", "high")]
    return ModelSignature(Schema(inputs), Schema(outputs), ParamSchema([ParamSpec("interval", "double", 0.0)]))


def _input_type(column: Column) -> AnyType | str:
    """Any, since MLflow would refuse raw cells that the model reads well: a blank among whole numbers, say."""
    digits = [int(key) for key in column.levels if key.isascii() and key.isdigit()]
    # Only as text do 0501 and 501 stay apart in a CSV request.
    return "string" if len(set(digits)) < len(digits) else AnyType()
