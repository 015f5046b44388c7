"""Every column type gives what its plain form gives, and columns are found by their names."""

import sqlite3
from contextlib import closing
from datetime import time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from generated import codes, plan_of, select, table
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from fitgraph import ModelSelector
from fitgraph.flows.cli import execute

ROWS = 60
QUICK = {"families": {"tree": {"depth": 3, "min_leaf": 2, "lambda": 0}}, "nested": False, "validation": "holdout"}


def of_arrow(kind, convert=lambda value: value):
    def make(cells):
        values = pa.array([None if pd.isna(cell) else convert(cell) for cell in cells])
        return pd.Series(pd.arrays.ArrowExtensionArray(values.cast(kind)))

    return make


def of_pandas(dtype):
    return lambda cells: cells.astype(dtype)


def of_objects(convert):
    return lambda cells: pd.Series([None if pd.isna(cell) else convert(cell) for cell in cells], dtype=object)


def clock(duration):
    return time(*duration.components[1:4])


def decimal(number):
    return Decimal(str(number))


# Each plain form, from whole numbers between 0 and 99, and the other types that can hold it.
FORMS = {
    "whole": (
        lambda n: n * 1.0,
        [*map(of_pandas, ["Int8", "UInt64", "Sparse[float64]"]), of_objects(int), of_objects(decimal)]
        + [of_arrow(kind, int) for kind in (pa.int8(), pa.uint64(), pa.decimal128(30, 2))],
    ),
    "fraction": (
        lambda n: n / 8,
        [
            *map(of_pandas, ["float16", "float32", "Float64", "Sparse[float64]"]),
            of_objects(float),
            of_objects(decimal),
            of_arrow(pa.float32()),
            of_arrow(pa.decimal128(12, 3), decimal),
            of_arrow(pa.decimal256(50, 20), decimal),
        ],
    ),
    "truth": (
        lambda n: n > 50,
        [of_pandas("boolean"), of_pandas("Sparse[bool]"), of_objects(bool), of_arrow(pa.bool_())],
    ),
    "word": (
        lambda n: (n // 34).map({0: "süß", 1: "sour", 2: "salt"}).astype("str"),
        [*map(of_pandas, [object, "string[python]", "category", pd.SparseDtype(object)]), of_objects(str.encode)]
        + [of_arrow(kind) for kind in (pa.string(), pa.large_binary(), pa.dictionary(pa.int8(), pa.string()))],
    ),
    "date": (
        lambda n: pd.Timestamp("2024-01-01") + pd.to_timedelta(n, "D"),
        [
            of_pandas("datetime64[s]"),
            of_pandas("category"),
            of_objects(pd.Timestamp.date),
            lambda c: c.dt.to_period("D"),
        ]
        + [of_arrow(kind) for kind in (pa.date32(), pa.date64(), pa.timestamp("ms"), pa.timestamp("us", "UTC"))],
    ),
    "duration": (
        lambda n: n * 601.5 * 2,
        [
            of_objects(lambda s: pd.Timedelta(seconds=s).to_pytimedelta()),
            lambda c: pd.to_timedelta(c, "s"),
            of_arrow(pa.duration("ms"), lambda s: pd.Timedelta(seconds=s)),
        ],
    ),
    "time of day": (
        lambda n: n * 801.0,
        [of_objects(lambda s: clock(pd.Timedelta(seconds=s)))]
        + [of_arrow(kind, lambda s: clock(pd.Timedelta(seconds=s))) for kind in (pa.time32("s"), pa.time64("us"))],
    ),
}
TYPES = [
    pytest.param(plain, make, id=f"{name}-{n}")
    for name, (plain, types) in FORMS.items()
    for n, make in enumerate(types)
]


def containers(frame):
    yield frame
    if not any(isinstance(dtype, pd.SparseDtype | pd.PeriodDtype) for dtype in frame.dtypes):
        yield (arrow := pa.Table.from_pandas(frame).replace_schema_metadata())
        if not any(pa.types.is_decimal256(kind) for kind in arrow.schema.types):  # polars has none
            yield pl.from_arrow(arrow)


@pytest.mark.parametrize(("plain", "make"), TYPES)
@settings(max_examples=2)
@given(seed=st.integers(0, 999))
def test_every_type_gives_what_its_plain_form_gives(plain, make, seed):
    random = np.random.default_rng(seed)
    numbers = pd.Series(random.integers(0, 100, ROWS))
    cells, other = plain(numbers), numbers + random.normal(size=ROWS) * 30
    with_blanks = cells if cells.dtype == bool or seed % 2 else cells.mask(np.arange(ROWS) % 9 == 0)
    as_input = [pd.DataFrame({"x": column, "y": other}) for column in (with_blanks, make(with_blanks))]
    as_target = [pd.DataFrame({"x": other, "y": column}) for column in (cells, make(cells))]
    for expected, typed in [as_input] if cells.dtype.kind == "M" else [as_input, as_target]:
        task = {"task": "regression"} if expected["y"].dtype.kind == "f" else {}
        search = {**QUICK, **task, "time": False, "known": "x"}
        model = select(expected, **search).model
        answers = model.predict(expected).tolist()
        for rows in containers(typed):
            assert select(rows, **search).model.predict(rows).tolist() == answers
        X, y = (rows.select(["x"]), rows["y"]) if hasattr(rows, "select") else (rows[["x"]], rows["y"])
        selector = ModelSelector(test_size=0.2, diagnose=False, **search).fit(X, y)
        assert selector.score(X, y) == pytest.approx(model.score(expected, expected["y"]))
        refitted = clone(selector.model_).fit(X, y)
        assert refitted.predict(X).tolist() == clone(model).fit(expected, expected["y"]).predict(expected).tolist()


@pytest.mark.parametrize(
    "names", [[1, 0, 2], [("x", "mean"), ("x", "max"), ("y", "sum")], [1.5, "b", pd.Timestamp("2024-01-01")]]
)
def test_columns_are_matched_by_names_of_any_type(names):
    plain = table(columns=2)
    frame = plain.set_axis(pd.Index(names), axis=1)
    expected, inputs = select(plain, **QUICK).model.predict(plain), frame.iloc[:, :2]
    selector = ModelSelector(test_size=0.2, diagnose=False, **QUICK).fit(inputs, frame[names[2]])
    for model in (select(frame, names[2], known=[names[0]], **QUICK).model, selector):
        np.testing.assert_allclose(model.predict(inputs), expected)
        np.testing.assert_allclose(model.predict(inputs.iloc[:, ::-1]), expected)
    np.testing.assert_allclose(select(frame, names[2], **QUICK).model.predict(inputs.to_numpy()), expected)


KEYS = {
    "long": [str(900_719_925_474_099_300 + n) for n in range(239)],
    "past 64 bits": [str(10**22 + n) for n in range(239)],
    "short": [str(1001 + n) for n in range(239)],
    "decimal": [f"12345678901234567.{n + 101}1" for n in range(239)],
}


def write_keys(frame, path):
    exact = [None if pd.isna(key) else Decimal(key) for key in frame["key"]]
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    elif path.suffix == ".parquet":
        keys = pa.array(exact)
        keys = keys.cast(pa.int64()) if keys.type.scale == 0 and keys.type.precision < 19 else keys
        pa.parquet.write_table(pa.table(frame.drop(columns="key")).append_column("key", keys), path)
    else:
        with closing(sqlite3.connect(path)) as database:
            fits = all(key.isdigit() and len(key) < 19 for key in frame["key"].dropna())
            frame.to_sql("t", database, index=False, dtype={"key": "integer" if fits else "text"})
        return f"sqlite:///{path}", {"query": "select * from t"}
    return str(path), {}


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".db"])
@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_keys_stay_exact(tmp_path, keys, suffix):
    data, query = write_keys(table().assign(key=[*keys, None]), tmp_path / f"t{suffix}")
    out = select(data, id="key", **QUICK, **query).save(tmp_path / "out")
    flags = [part for name, text in query.items() for part in (f"--{name}", text)]
    assert execute(["predict", str(out), data, *flags, "--out", str(tmp_path / "p.csv")]) == 0
    for path, column in ((out / "predictions.csv", "id"), (tmp_path / "p.csv", "key")):
        assert pd.read_csv(path, dtype=str)[column].dropna().tolist() == keys

    data, query = write_keys(table().assign(key=keys[:60] * 4), tmp_path / f"groups{suffix}")
    assert len(np.unique(plan_of(data, group="key", **query).data.groups)) == 60


@pytest.mark.parametrize("name", ["PID", "parcel_no", "x9"])
def test_a_number_that_is_plainly_a_key_is_no_input_but_a_telling_one_is(name):
    random, frame = np.random.default_rng(0), table(rows=500)
    keys, stamps = (start + random.choice(80_000_000, 500, replace=False) for start in (526_000_000, 1_700_000_000))
    frame = frame.assign(**{name: keys}, sent=stamps, y=frame["y"] + stamps / 4e7)
    kinds = plan_of(frame, time=False).data.kinds
    assert kinds[name] == "identifier" and kinds["sent"] == "number"
    long_keys = frame.assign(**{name: 2**62 + random.permutation(500) * 3})
    assert plan_of(long_keys, time=False).data.kinds[name] == "identifier"


def test_a_guard_that_changes_a_label_is_reported_and_a_lone_sign_needs_none(tmp_path, capsys):
    frame = table("binary")
    signs = select(frame.assign(y=frame["y"].map({0: "-", 1: "+"})), **QUICK)
    assert "formulas_guarded" not in codes(signs)
    assert set(pd.read_csv(signs.save(tmp_path / "signs") / "predictions.csv")["actual"]) == {"+", "-"}

    frame.assign(key=[f"+44 {n}" for n in range(240)]).to_csv(tmp_path / "t.csv", index=False)
    result = select(tmp_path / "t.csv", id="key", **QUICK)
    assert "'+44 0'" in codes(result)["formulas_guarded"]
    command = ["predict", str(result.save(tmp_path / "out")), str(tmp_path / "t.csv"), "--out"]
    for name, is_told in (("p.csv", True), ("p.parquet", False)):
        execute([*command, str(tmp_path / name)])
        assert (".parquet or .jsonl" in capsys.readouterr().err) == is_told
