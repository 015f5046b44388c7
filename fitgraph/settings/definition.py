"""The one definition of every setting, for YAML, flags, keywords and flow parameters."""

import os
import re
from collections.abc import Hashable, Mapping
from datetime import date, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_serializer,
    field_validator,
    model_validator,
)

from ..core import limits
from ..core.errors import InputError, suggestion
from .described import with_settings_in_docstring
from .metric_names import BUILT_IN, checked_metric
from .passwords import without_secrets, without_urls
from .spaces import plain_distribution, plain_space, read_exponents

Kind = Literal["number", "category", "boolean", "date", "identifier", "text"]
Task = Literal["regression", "binary", "multiclass"]

OF_THE_SOURCE = ("query", "sheet", "header", "encoding", "decimal", "date_order")  # settings for reading the data
OF_THE_WORK = ("jobs", "dask", "schedule", "label")  # settings that change no result


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _false_as_typed(value: Any) -> Any:
    """A flag's value is text."""
    return False if isinstance(value, str) and value.lower() == "false" else value


def _name_as_text(value: Any) -> Any:
    """A DataFrame's column may be named by anything that can be hashed, such as a tuple."""
    is_other_name = isinstance(value, Hashable) and not isinstance(value, str | bool | None)
    return str(value) if is_other_name else value


Name = Annotated[str, BeforeValidator(_name_as_text)]
Columns = Annotated[list[Name], BeforeValidator(_one_or_many, list[str] | str)]
Role = Annotated[Name | Literal[False] | None, BeforeValidator(_false_as_typed)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class Augment(_Strict):
    noise: Annotated[Any, BeforeValidator(plain_distribution)] = None
    function: Any = None


class Schedule(_Strict):
    cron: str | None = None
    timezone: str | None = None
    interval: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _one_clock(self) -> Self:
        if (self.cron is None) == (self.interval is None):
            raise ValueError("Give either cron or interval")
        if self.timezone and not self.cron:
            raise ValueError("A timezone goes with cron")
        return self


def _setting(default: Any, description: str, **more: Any) -> Any:
    return Field(default, description=description, **more)


class Settings(_Strict):
    """What to select a model for, and how. `None` stands for a default that depends on the table.

    Parameters
    ----------
    {settings}

    Examples
    --------
    >>> import fitgraph
    >>> fitgraph.Settings(data="houses.csv", target="Price", folds=10).test_size
    0.2
    """

    data: str | None = _setting(None, "A file, or a SQLAlchemy URL. ${VAR} is expanded at run time.", repr=False)
    query: str | None = _setting(None, "The SQL to run when data is a URL.")
    sheet: str | None = _setting(None, "The sheet of a workbook that has several.")
    header: bool | None = _setting(None, "Whether the first row holds the names (found; else they are 0, 1, ...).")
    encoding: str | None = _setting(None, "A text file's encoding, if not UTF-8, UTF-16 or Windows-1252.")
    decimal: Literal[".", ","] | None = _setting(None, "The decimal mark, where the cells leave it open.")
    date_order: Literal["day_first", "month_first"] | None = _setting(
        None, "How to read 01/02/2024, where the cells leave it open."
    )

    target: Name = Field(description="The column to predict.")
    drop: Columns = _setting([], "Columns to leave out.")
    known: Columns = _setting([], "Columns that look like leaks, but are known when predicting.")
    weight: Name | None = _setting(None, "A column of row weights, for fitting and scoring alike.")
    id: Name | None = _setting(None, "A column that names each row; copied to predictions, never an input.")
    kinds: dict[Name, Kind] = _setting({}, "Column to kind, overriding what is inferred.")
    task: Task | None = _setting(None, "Inferred from the target, and reported.")
    positive: Any = _setting(None, "The class that binary metrics and costs refer to (1, true or yes, else the rarer).")
    metric: Annotated[Any, BeforeValidator(checked_metric)] = _setting(
        None,
        "What selects the model: a name, a scikit-learn scorer, a function or its import path (rmse or log_loss).",
    )
    threshold: float | None = _setting(None, "The probability above which a row is flagged as positive.", gt=0, lt=1)
    top: float | None = _setting(None, "The share of the rows to flag as positive, such as 0.1.", gt=0, lt=1)
    costs: dict[Any, Any] | None = _setting(
        None,
        "{over, under}, {false_positive, false_negative}, or actual to predicted to cost; implies metric cost.",
    )
    name: str | None = _setting(
        None, "MLflow experiment and registered model. Setting it turns on the ledger and the champion."
    )
    label: str | None = _setting(None, "Names the MLflow run (its table and its choice).", min_length=1, max_length=200)

    group: Role = _setting(None, "A column whose groups stay whole in every split, or none (found, and reported).")
    time: Role = _setting(None, "A date or number column to validate forward in, or none (found, and reported).")
    gap: float | str | None = _setting(
        None, "Time left between training and scored rows: 28d, 4w, or a number in a numeric column's units."
    )
    duplicates: Literal["auto", "together", "independent"] = _setting(
        "auto", "Whether copies and near-copies of a row stay on one side."
    )
    test_size: float = _setting(0.2, "Share of rows held out; 0 for none.", ge=0, lt=1)
    score_test: bool = _setting(True, "Whether to score the test rows; if not, they stay reserved and unworn.")
    split_column: Name | None = _setting(None, "Your own train, validation and test labels.")
    fold_column: Name | None = _setting(None, "Your own outer folds.")
    cv: Any = _setting(None, "A scikit-learn splitter for the outer folds, or its import path.")
    validation: Literal["kfold", "holdout", "shuffle", "loo"] = _setting("kfold", "How candidates are scored.")
    folds: int = _setting(5, "Number of outer folds.", ge=2, le=100)
    repeats: int = _setting(
        1, "Repeats of kfold; with shuffle, the number of random splits (1 means as many as folds).",
        ge=1, le=200,
    )  # fmt: skip
    nested: bool | None = _setting(None, "Whether to run the outer loop (true, except with a holdout).")

    families: dict[str, dict[str, Any]] | None = _setting(
        None, "A list of names, or name to {parameter: value, list, range or distribution} (those that suit)."
    )
    augment: Augment | None = _setting(None, "{noise, function}, applied to training rows only.")
    trials: int | None = _setting(
        None, "Trials for each family and study (set by the table's size).", ge=1, le=limits.TRIALS
    )
    sampler: Any = _setting(None, "An Optuna sampler, or its import path (TPE).")
    time_limit: float | None = _setting(None, "Seconds for the whole selection.", gt=0)
    rule: Literal["best", "one_se"] = _setting(
        "best", "one_se takes the simplest model within one standard error of the best."
    )
    average: bool | None = _setting(
        None, "Let an average of the best few models compete (true unless families or one_se is set)."
    )
    refit: Literal["development", "all"] | None = _setting(
        None, "Ship the tested model, or refit it on every row (development; all with time)."
    )
    diagnose: bool = _setting(True, "Learning curves, verdict and advice.")
    slices: Columns = _setting([], "Columns by which to break the error down (the few where it differs most).")

    seed: int = _setting(0, "Seed of every random choice.", ge=0, lt=2**31)
    jobs: int | None = _setting(None, "Threads to use (all cores).", ge=1, le=limits.THREADS)
    dask: str | None = _setting(None, "Address of a Dask scheduler that runs the fits.")
    schedule: Schedule | None = _setting(None, "{cron, timezone}, or {interval} in seconds.")

    @field_validator("data", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @field_validator("costs", "augment", mode="before")
    @classmethod
    def _exponents_as_numbers(cls, value: Any) -> Any:
        return read_exponents(value)

    @field_validator("jobs", mode="before")
    @classmethod
    def _all_cores(cls, value: Any) -> Any:
        return None if value in (-1, "-1") else value

    @field_validator("families", mode="before", json_schema_input_type=dict[str, Any] | list[Any] | str | None)
    @classmethod
    def _families_by_name(cls, value: Any) -> Any:
        value = read_exponents(_one_or_many(value))
        if isinstance(value, list | tuple):
            entries = [item if isinstance(item, Mapping) else {str(item): {}} for item in value]
            value = {name: space for entry in entries for name, space in entry.items()}
        if isinstance(value, Mapping):
            if not value:
                raise ValueError("Name at least one family")
            return {name: plain_space(space) for name, space in value.items()}
        return value

    @field_validator("cv")
    @classmethod
    def _no_count(cls, cv: Any) -> Any:
        if isinstance(cv, int) or (isinstance(cv, str) and cv.isdecimal()):
            raise ValueError("It takes a splitter; for a number of folds, set folds")
        if not (cv is None or isinstance(cv, str) or callable(cv) or hasattr(cv, "split")):
            raise ValueError("It takes a splitter; for folds that you have made, set fold_column")
        return cv

    @field_validator("dask")
    @classmethod
    def _no_login(cls, address: str | None) -> str | None:
        if address and "@" in address:
            raise ValueError("Dask takes no login in its address; leave it out")
        return address

    @field_validator("name")
    @classmethod
    def _registrable(cls, name: str | None) -> str | None:
        if name is not None and (not name.strip() or len(name) > 200 or re.search(r"[/:@\\\x00-\x1f]", name)):
            raise ValueError("A name has 1 to 200 characters, none of them / \\ : or @")
        if name is not None and (name == "." or name.startswith("..")):
            raise ValueError("MLflow's registry would take it for a path; start it with a letter")
        return name

    @model_validator(mode="after")
    def _nothing_idle(self) -> Self:
        conflicts = {
            "gap needs a time column": self.gap is not None and not self.time,
            "costs imply metric cost; drop one of the two": self.costs and self.metric not in (None, "cost"),
            "metric cost needs costs": self.metric == "cost" and not self.costs,
            "time allows only validation kfold or holdout, without repeats": self.time and self.redraws_folds,
            "time and fold_column both define the folds; drop one": self.time and self.fold_column,
            "threshold and top both set the cut-off; drop one": self.threshold and self.top,
            "cv defines the folds, so fold_column, folds and repeats would do nothing": self.cv is not None
            and (self.fold_column or self.folds != Settings.model_fields["folds"].default or self.repeats > 1),
            "repeats needs validation kfold or shuffle": self.repeats > 1 and self.validation in ("holdout", "loo"),
            "fold_column fixes the folds, so repeats would do nothing": self.fold_column
            and self.repeats > 1
            and self.validation == "kfold",
            "split_column fixes the test rows, so test_size would do nothing": self.split_column
            and self.test_size not in (0, Settings.model_fields["test_size"].default),
            f"{self.metric} cannot be scored with leave-one-out; use validation kfold with repeats": (
                self.validation == "loo" and self.metric in ("roc_auc", "average_precision")
            ),
            "rule one_se looks for the simplest model, so average would do nothing": self.average
            and self.rule == "one_se",
        }
        for message, found in conflicts.items():
            if found:
                raise ValueError(message)
        return self

    @field_serializer("data")
    def _hide_secrets(self, data: str | None) -> str | None:
        return data and without_secrets(data)

    @field_serializer("families", "augment", "positive", "costs", "metric", when_used="json")
    def _describe_objects(self, value: Any) -> Any:
        return as_json(value.model_dump(exclude_none=True) if isinstance(value, BaseModel) else value)

    @field_serializer("sampler", when_used="json")
    def _name_the_sampler(self, sampler: Any) -> Any:
        is_named = sampler is None or isinstance(sampler, str) or callable(sampler)
        return as_json(sampler if is_named else type(sampler))

    @field_serializer("cv", when_used="json")
    def _spell_the_splitter(self, cv: Any) -> Any:
        """As the call that makes it, which `cv` takes too."""
        if cv is None or isinstance(cv, str) or callable(cv):
            return as_json(cv)
        module, spelled = type(cv).__module__.removesuffix("._split"), as_json(cv)
        return f"{module}:{spelled}" if spelled.startswith(f"{type(cv).__name__}(") else as_json(type(cv))

    def stored(self) -> dict[str, Any]:
        """The settings as JSON values, with no secret."""
        return self.model_dump(mode="json", exclude_none=True)

    @property
    def built_in_metric(self) -> str | None:
        return self.metric if isinstance(self.metric, str) and self.metric in BUILT_IN else None

    @property
    def redraws_folds(self) -> bool:
        return self.validation in ("shuffle", "loo") or self.repeats > 1

    @property
    def is_named(self) -> bool:
        return self.name is not None or self.schedule is not None


Settings.__doc__ = with_settings_in_docstring(Settings.__doc__, Settings)


def as_json(value: Any) -> Any:
    """A JSON value that stands for any setting: an import path for code, else its repr."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_json(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, date | timedelta):
        return str(value)
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}:{value.__qualname__}"
    return " ".join(repr(value).split())


def make_settings(values: Mapping[str, Any]) -> Settings:
    """Validated settings, or an InputError of one sentence."""
    limits.refuse_sprawl(values, "A setting")
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        # A misspelt name also shows up as a missing one, and explains more.
        problem = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
    where = [str(part) for part in problem["loc"]]
    name, reason = ".".join(where), problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        owner: Any = {"augment": Augment, "schedule": Schedule}.get(where[0], Settings)
        raise InputError(f"Unknown setting {name!r}. {suggestion(where[-1], owner.model_fields)}")
    if problem["type"] == "missing":
        raise InputError("No target is set: name the column to predict, as in --target Price.")
    if not where:
        raise InputError(f"The settings conflict: {reason}.")
    given = without_urls(repr(problem["input"]))[:80]
    raise InputError(f"Setting {name!r} cannot be {given}: {_as_a_clause(reason)}")


def _as_a_clause(reason: str) -> str:
    is_a_name = reason.startswith("SciPy")
    clause = reason if is_a_name else reason[0].lower() + reason[1:]
    return clause if clause.endswith((".", "?")) else f"{clause}."
