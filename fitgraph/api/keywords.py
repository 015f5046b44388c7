"""The settings as typed keywords, for editors. docs/generate.py makes this file from the model."""

from typing import Any, Literal, TypedDict


class SelectorKeywords(TypedDict, total=False):
    drop: str | list[str]
    """Columns to leave out."""
    known: str | list[str]
    """Columns that look like leaks, but are known when predicting."""
    weight: str | None
    """A column of row weights, for fitting and scoring alike."""
    id: str | None
    """A column that names each row; copied to predictions, never an input."""
    kinds: dict[str, Literal["number", "category", "boolean", "date", "identifier", "text"]]
    """Column to kind, overriding what is inferred."""
    positive: Any
    """The class that binary metrics and costs refer to (1, true or yes, else the rarer)."""
    metric: Any
    """What selects the model: a name, a scikit-learn scorer, a function or its import path (rmse or log_loss)."""
    threshold: float | None
    """The probability above which a row is flagged as positive."""
    top: float | None
    """The share of the rows to flag as positive, such as 0.1."""
    costs: dict[Any, Any] | None
    """{over, under}, {false_positive, false_negative}, or actual to predicted to cost; implies metric cost."""
    name: str | None
    """MLflow experiment and registered model. Setting it turns on the ledger and the champion."""
    label: str | None
    """Names the MLflow run (its table and its choice)."""
    group: str | Literal[False] | None
    """A column whose groups stay whole in every split, or none (found, and reported)."""
    time: str | Literal[False] | None
    """A date or number column to validate forward in, or none (found, and reported)."""
    gap: float | str | None
    """Time left between training and scored rows: 28d, 4w, or a number in a numeric column's units."""
    duplicates: Literal["auto", "together", "independent"]
    """Whether copies and near-copies of a row stay on one side."""
    score_test: bool
    """Whether to score the test rows; if not, they stay reserved and unworn."""
    split_column: str | None
    """Your own train, validation and test labels."""
    fold_column: str | None
    """Your own outer folds."""
    cv: Any
    """A scikit-learn splitter for the outer folds, or its import path."""
    validation: Literal["kfold", "holdout", "shuffle", "loo"]
    """How candidates are scored."""
    folds: int
    """Number of outer folds."""
    repeats: int
    """Repeats of kfold; with shuffle, the number of random splits (1 means as many as folds)."""
    nested: bool | None
    """Whether to run the outer loop (true, except with a holdout)."""
    families: str | list[Any] | dict[str, Any] | None
    """A list of names, or name to {parameter: value, list, range or distribution} (those that suit)."""
    augment: dict[str, Any] | None
    """{noise, function}, applied to training rows only."""
    trials: int | None
    """Trials for each family and study (set by the table's size)."""
    sampler: Any
    """An Optuna sampler, or its import path (TPE)."""
    time_limit: float | None
    """Seconds for the whole selection."""
    rule: Literal["best", "one_se"]
    """one_se takes the simplest model within one standard error of the best."""
    average: bool | None
    """Let an average of the best few models compete (true unless families or one_se is set)."""
    refit: Literal["development", "all"] | None
    """Ship the tested model, or refit it on every row (development; all with time)."""
    diagnose: bool
    """Learning curves, verdict and advice."""
    slices: str | list[str]
    """Columns by which to break the error down (the few where it differs most)."""
    seed: int
    """Seed of every random choice."""
    jobs: int | None
    """Threads to use (all cores)."""
    dask: str | None
    """Address of a Dask scheduler that runs the fits."""


class SelectKeywords(SelectorKeywords, total=False):
    query: str | None
    """The SQL to run when data is a URL."""
    sheet: str | None
    """The sheet of a workbook that has several."""
    header: bool | None
    """Whether the first row holds the names (found; else they are 0, 1, ...)."""
    encoding: str | None
    """A text file's encoding, if not UTF-8, UTF-16 or Windows-1252."""
    decimal: Literal[".", ","] | None
    """The decimal mark, where the cells leave it open."""
    date_order: Literal["day_first", "month_first"] | None
    """How to read 01/02/2024, where the cells leave it open."""
    task: Literal["regression", "binary", "multiclass"] | None
    """Inferred from the target, and reported."""
    test_size: float
    """Share of rows held out; 0 for none."""
