"""Model selection with an honest error.

`select` chooses a model for a table, and returns a `Result`. `ModelSelector` does that as a scikit-learn estimator.
`load` opens a result that was saved, and `publish` logs one to MLflow. `compare` says which of two runs is better,
and `evaluate` scores a model on new rows.
"""

from typing import Any

# Loaded on first use, so that `fitgraph --help` does not wait for scikit-learn.
lazy from .api.comparing import compare
lazy from .api.evaluating import Evaluation as _Evaluation
lazy from .api.evaluating import evaluate
lazy from .api.result import Result, load
lazy from .api.selection import select
lazy from .api.selector import ModelSelector
lazy from .core.errors import InputError
lazy from .settings.definition import Settings
lazy from .tasks.evaluations import log_evaluation
lazy from .tasks.publishing import publish_finished

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "ModelSelector",
    "Result",
    "Settings",
    "__version__",
    "compare",
    "evaluate",
    "load",
    "publish",
    "select",
]


def publish(result: Result | _Evaluation) -> dict[str, Any]:
    """Logs a result, its trials and its model to MLflow, as `fitgraph run` does.

    The store is `MLFLOW_TRACKING_URI`, or else fitgraph's own. Publishing the same result again adds nothing.
    With the setting `name`, the model is registered but not promoted, as it comes without the name's ledger.

    Parameters
    ----------
    result : Result or Evaluation
        From `select` or `load`. One from `evaluate` becomes a run of the experiment NAME/evaluations.

    Returns
    -------
    dict
        What `result.to_dict()` holds, with the MLflow `run_id` and a `link` to the run.

    Examples
    --------
    >>> import fitgraph
    >>> result = fitgraph.select("example:diabetes", "progression", families=["ridge"], label="a first try")
    >>> link = fitgraph.publish(result)["link"]
    """
    if isinstance(result, _Evaluation):
        return log_evaluation(result.to_dict())
    if not isinstance(result, Result):
        raise TypeError(f"publish takes what select() or load() returns, not a {type(result).__name__}.")
    return publish_finished(result._record, result.model)


def __dir__() -> list[str]:
    return __all__
