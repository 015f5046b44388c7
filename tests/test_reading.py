"""A file as people really save it gives the clean file's result, or a message that names the cause."""

import csv
import gzip
import sqlite3
from compression import zstd
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import RIDGE, codes, messy, nested, plan_of, select, table
from hypothesis import given
from hypothesis import strategies as st

from fitgraph import InputError
from fitgraph.core import limits
from fitgraph.model.numbers import read_numbers
from fitgraph.settings.definition import make_settings
from fitgraph.shipping.predicting import predict_file


@pytest.fixture(scope="module")
def clean():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "city": random.choice(["Zürich", "São Paulo", "Paris, 5e"], 60),
            "price": random.uniform(-900, 9000, 60).round(2),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, 60), unit="D"),
            "paid": random.choice(["yes", "no"], 60),
            "y": random.normal(size=60).round(4),
        }
    )


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def dressed(frame, spell):
    return frame.assign(price=frame["price"].map(spell))


SAVED = {
    "semicolons and decimal commas": lambda f: text(f, sep=";", decimal=","),
    "tabs": lambda f: text(f, sep="\t"),
    "pipes": lambda f: text(f, sep="|"),
    "byte-order mark": lambda f: text(f).encode("utf-8-sig"),
    "UTF-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "Windows-1252": lambda f: text(f, lineterminator="\r\n").encode("cp1252"),
    "old Mac line ends": lambda f: text(f, lineterminator="\r"),
    "all quoted, with spaces": lambda f: text(f, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "a title": lambda f: "Sales 2024,,,,\nExported,today\n\n" + text(f),
    "empty rows": lambda f: text(f[:9]) + "\n,,,,\n  \n" + text(f[9:], header=False) + ",,,,\n",
    "units": lambda f: text(f).replace("\n", "\n,EUR,,,kg\n", 1),
    "two files joined": lambda f: text(f[:30]) + text(f[30:]),
    "a footer": lambda f: text(f) + "\n(60 rows)\n",
    "totals": lambda f: text(f) + "Total,1,,,2\n",
    "a separator at each line's end": lambda f: text(f).replace("\n", ",\n"),
    "capital header": lambda f: text(f.rename(columns=lambda name: f"{name.upper()} ")),
    "mixed letter case": lambda f: text(
        f.assign(city=f["city"].mask(f.index < 9, f["city"].str.upper()), paid=f["paid"].str.title())
    ),
    "day first": lambda f: text(f, date_format="%d/%m/%Y"),
    "month first": lambda f: text(f, date_format="%m/%d/%y"),
    "month names": lambda f: text(f, date_format="%d %b %Y"),
    "thousands": lambda f: text(dressed(f, "{:,.2f}".format)),
    "thousands points": lambda f: text(
        dressed(f, lambda v: f"{v:_.2f}".replace(".", ",").replace("_", ".")), sep=";", decimal=","
    ),
    "accountants' negatives": lambda f: text(dressed(f, lambda v: f"${v:,.2f}" if v > 0 else f"(${-v:,.2f})")),
}


def content(plan):
    data = plan.data
    return data.inputs.numbers.tolist(), data.inputs.codes.tolist(), data.y.tolist()


@pytest.mark.parametrize("how", SAVED)
def test_text_files(clean, how, tmp_path):
    saved = SAVED[how](clean)
    (path := tmp_path / "Data (2).CSV").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    assert content(plan_of(path)) == content(plan_of(clean))


@pytest.mark.parametrize(
    "name",
    ["t.csv.gz", "t.tsv.bz2", "t.csv.zip", "t.csv.xz", "t.csv.zst", "t.parquet", "t.feather", "t.xlsx", "t.jsonl"],
)
def test_other_formats(clean, name, tmp_path):
    path = tmp_path / name
    writers = {
        ".zst": lambda: path.write_bytes(zstd.compress(clean.to_csv(index=False).encode())),
        ".parquet": lambda: clean.to_parquet(path),
        ".feather": lambda: clean.to_feather(path),
        ".xlsx": lambda: clean.to_excel(path, index=False, startrow=2),
        ".jsonl": lambda: clean.to_json(path, orient="records", lines=True, date_format="iso"),
    }
    writers.get(path.suffix, lambda: clean.to_csv(path, index=False, sep="\t" if "tsv" in name else ","))()
    assert content(plan_of(path)) == content(plan_of(clean))


def test_a_querys_row_order_changes_nothing(tmp_path, monkeypatch):
    with sqlite3.connect(tmp_path / "d.db") as database:
        table().to_sql("t", database, index=False)
    monkeypatch.setenv("DATABASE", f"sqlite:///{tmp_path}/d.db")
    up, down = (
        select("${DATABASE}", query=f"select * from t order by y {way}", families=RIDGE) for way in ("asc", "desc")
    )
    assert up.to_dict() | {"worst_rows": 0} == down.to_dict() | {"worst_rows": 0}  # those are places in the result
    assert up.predictions["actual"].is_monotonic_increasing and down.predictions["actual"].is_monotonic_decreasing
    assert str(tmp_path) not in (up.save(tmp_path / "out") / "settings.yaml").read_text()


ROWS = "".join(f"{n % 9 + 1},{n}\n" for n in range(40))


@pytest.mark.parametrize(
    ("name", "saved", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"x,y\n", "no rows"),
        ("t.csv", f"x,y\n{ROWS}1,2,3\n".encode(), "3 field"),
        ("t.csv", f"x,y\n{ROWS}1,about 7\n".encode(), "'about 7' in row 41"),
        ("t.csv", b"x,y\n" + b"01/02/2024,1\n03/04/2024,2\n" * 20, "date_order"),
        ("t.csv", b"x,y\n" + b"13/02/2024,1\n02/14/2024,2\n" * 20, "mixes"),
        ("t.csv", b"x;y\n" + b"1,234;1\n5,678;2\n" * 20, "decimal"),
        ("t.csv", b"x;y\n" + b"1.234;1\n5.678;2\n" * 20, "decimal"),
        ("t.csv.gz", gzip.compress(f"x,y\n{ROWS}".encode(), mtime=0)[:-20], "Cannot read"),
        ("t.xlsx", b"not a workbook", "Cannot read"),
        ("t.parquet", b"not a table", "Cannot read"),
        ("t.jsonl", b'{"x": 1, "y": 2}\n{"x": \n', "line 2"),
        ("t.jsonl", b'{"x": [1], "y": 2}\n{"x": [2], "y": 3}\n' * 9, "'x'"),
    ],
)
def test_what_is_broken_or_ambiguous_is_named(name, saved, message, tmp_path):
    (tmp_path / name).write_bytes(saved)
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path / name)


def test_a_workbook_with_two_sheets_needs_a_choice(clean, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        for sheet in ("old", "new"):
            clean.to_excel(book, sheet_name=sheet, index=False)
    with pytest.raises(InputError, match="'old', 'new'"):
        plan_of(path)
    assert len(plan_of(path, sheet="new").data) == 60


@given(st.lists(st.integers(-(10**10), 10**10), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_reads_back_in_any_convention(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert read_numbers(pd.Series(cells, dtype="str"), marks[1]).tolist() == [amount / 100 for amount in cents]


def test_each_kind_is_inferred_reported_and_can_be_overridden():
    frame = messy().assign(ok=[True, False] * 120, code=[f"C-{n}" for n in range(240)], same="x", grade=[1, 2, 3] * 80)
    kinds = {"x1": "number", "colour": "category", "town": "category", "note": "text", "day": "date", "y": "target"}
    kinds |= {"ok": "boolean", "code": "identifier", "same": "constant", "grade": "number"}
    assert kinds.items() <= plan_of(frame).data.kinds.items()
    overridden = {"grade": "category", "x0": "identifier"}
    assert overridden.items() <= plan_of(frame, kinds=overridden).data.kinds.items()


def test_thousands_of_categories_and_free_text_are_learned_without_leaking():
    random = np.random.default_rng(0)
    shop, angry = random.integers(0, 2000, 12_000), random.random(12_000) < 0.5
    notes = [f"call {n} was about {'refund' if flag else 'thanks'} today" for n, flag in enumerate(angry)]
    frame = pd.DataFrame(
        {"shop": [f"s{n}" for n in shop], "note": notes, "y": random.normal(size=2000)[shop] + 2 * angry}
    )
    search = {"families": {"ridge": {"degree": 1}}, "metric": "r2"}
    assert nested(select(frame, **search)) > 0.8  # either column alone gives 0.5
    assert nested(select(frame.assign(y=random.normal(size=12_000)), **search)) < 0.003


def test_a_stray_word_among_numbers_is_a_counted_blank():
    frame = table().astype({"x0": object})
    frame.loc[3, "x0"] = "about 5"
    assert "'about 5'" in codes(plan_of(frame))["unreadable_cells"]


def test_a_new_file_is_read_by_its_own_spelling(clean, tmp_path):
    model = select(clean, families=RIDGE).model
    (path := tmp_path / "new.csv").write_text(
        text(clean.rename(columns=str.upper), sep=";", decimal=",", date_format="%d.%m.%Y")
    )
    predictions, _ = predict_file(model, make_settings({"data": path, "target": ""}))
    np.testing.assert_allclose(predictions["prediction"], model.predict(clean))


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "CELLS", "CLASSES"])
def test_past_a_limit_comes_a_refusal(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="past the limit of 2"):
        plan_of(table("multiclass"))


def test_the_sample_file_runs():
    record = select(Path(__file__).parent / "samples/orders.csv", "days", families=RIDGE).to_dict()
    assert list(record["columns"].values()) == [
        "identifier",
        "date",
        "category",
        "number",
        "number",
        "boolean",
        "target",
    ]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.200", "950", "12.000"], [1200, 950, 12_000]),  # beside a column with decimal commas
        (["$ -", "$ (1,234.50)", "$ 7.25"], [0, -1234.5, 7.25]),
        (["Jan-21", "Feb-22", "13Mar2021"], [18_628, 19_024, 18_699]),
        (["2021-01-13 00:00:00 EST", "2021-01-14 12:00:00 EST", "14/Jan/2021"], [18_640, 18_641.5, 18_641]),
    ],
)
def test_spellings_that_exports_use(cells, values, tmp_path):
    (path := tmp_path / "t.tsv").write_text("a\ty\n" + "".join(f"{cell}\t{n},5\n" for n, cell in enumerate(cells * 10)))
    assert plan_of(path).data.inputs.numbers[:3, 0].tolist() == values


def test_a_stray_quote_and_mixed_units_are_refused(tmp_path):
    lines = [f"{n % 9},{n},ok" for n in range(60)]
    (path := tmp_path / "t.csv").write_text("\n".join(["x,y,note", *lines[:30], '1,2,"Great', *lines[30:]]))
    with pytest.raises(InputError, match="quote before"):
        plan_of(path)
    with pytest.raises(InputError, match="mixes units"):
        plan_of(table().assign(rate=[f"{n}%" if n % 2 else f"0.{n}" for n in range(240)]))


def test_a_batch_that_leaves_its_spelling_open_takes_the_training_tables(tmp_path):
    (path := tmp_path / "t.tsv").write_text("a\ty\n" + "".join(f"{n}.{n:03},5\t{n * 1001},5\n" for n in range(1, 60)))
    model = select(path, families={"ridge": {"degree": 1, "lambda": 0}}).model
    path.write_text("a\tb\n12.000\tx\n3.400\tx\n")
    np.testing.assert_allclose(
        predict_file(model, make_settings({"data": path, "target": ""}))[0]["prediction"], [12_000, 3400]
    )


def test_times_without_a_zone_are_in_the_training_tables():
    times = pd.Series(pd.date_range("2024-01-01", periods=300, freq="7h", tz="Asia/Tokyo"))
    model = select(pd.DataFrame({"t": times, "y": np.sin(times.dt.hour / 4)}), families=RIDGE).model
    expected = model.predict(pd.DataFrame({"t": times}))
    for same in (
        times.dt.tz_localize(None),
        times.dt.tz_convert("UTC").astype(str),
        times.dt.strftime("%Y-%m-%d %H:%M"),
    ):
        np.testing.assert_allclose(model.predict(pd.DataFrame({"t": same})), expected)


def test_what_a_model_takes_as_rows():
    frame = table().assign(zip=["00501", "00000"] * 120)
    model = select(frame.set_index("x0"), families=RIDGE).model
    expected = model.predict(frame[1:2])
    for rows in (frame.iloc[1], frame.iloc[1].to_dict(), frame[1:2].astype({"zip": int}), frame[1:2].set_index("x0")):
        assert model.predict(rows) == pytest.approx(expected)
    with pytest.warns(UserWarning, match="'x0' are no number"):
        model.predict(frame.assign(x0="abc"))


@pytest.mark.parametrize(("name", "test_rows"), [("is_test", 60), ("train", 180)])
def test_true_and_false_as_a_split_follow_the_columns_name(name, test_rows):
    assert len(plan_of(table().assign(**{name: np.arange(240) < 60}), split_column=name).test) == test_rows
    with pytest.raises(InputError, match="train, validation and test"):
        plan_of(table().assign(flag=np.arange(240) < 60), split_column="flag")


def test_honest_columns_keep_their_kind():
    random = np.random.default_rng(0)
    columns = {"Sales to date": random.uniform(21_000, 50_000, 240), "grade": ["F", "N"] * 120}
    columns |= {"price": np.where(random.random(240) < 0.2, "POA", random.integers(0, 999, 240).astype(str))}
    kinds = plan_of(table().assign(**columns, patient_nbr=np.arange(240) // 6 * 7)).data.kinds
    assert [kinds[name] for name in [*columns, "patient_nbr"]] == ["number", "category", "number", "group"]


def test_a_large_file_with_a_late_surprise(tmp_path):
    lines = "".join(f"{n}.25,{n % 7}.5,{'padding ' * 120}\n" for n in range(100)) * 750
    (path := tmp_path / "t.csv").write_text(f"x,y,pad\n{lines}n/a,1.5,é\n", encoding="utf-8")
    assert path.stat().st_size > 2**26
    numbers = plan_of(path, drop="pad", duplicates="independent").data.inputs.numbers[:, 0]
    assert (numbers[99], len(numbers)) == (99.25, 75_001) and np.isnan(numbers[-1])
