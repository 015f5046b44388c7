"""Durations, times of day, compact dates and units."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from generated import RIDGE, codes, plan_of, select, table
from hypothesis import given
from hypothesis import strategies as st

from fitgraph import InputError
from fitgraph.model.durations import HOURS_FIRST, seconds_of
from fitgraph.model.frames import as_frame
from fitgraph.model.labels import tidy
from fitgraph.settings.definition import make_settings
from fitgraph.shipping.predicting import predict_file


def moment(seconds):
    return pd.Timestamp(seconds % 86_400, unit="s")


DURATIONS = {
    "pandas": lambda s: str(pd.Timedelta(seconds=s)),
    "Python": lambda s: str(timedelta(seconds=s)),
    "ISO 8601": lambda s: pd.Timedelta(seconds=s).isoformat(),
    "letters": lambda s: f"{s // 3600}h {s // 60 % 60}m {s % 60}s".removeprefix("0h ").removesuffix(" 0s"),
    "Go": lambda s: f"{s // 3600}h{s // 60 % 60}m{s % 60}s",
    "words": lambda s: f"{s // 3600} hours, {s // 60 % 60} mins and {s % 60} sec".removeprefix("0 hours, "),
    "PostgreSQL": lambda s: f"{s // 86_400} days {moment(s):%H:%M:%S}".removeprefix("0 days "),
    ".NET": lambda s: f"{s // 86_400}.{moment(s):%H:%M:%S}".removeprefix("0."),
    "Excel": lambda s: f"{s // 3600}:{moment(s):%M:%S}",
    "stopwatch": lambda s: f"{s // 3600}:{moment(s):%M:%S}".removeprefix("0:"),
}
TIMES = {
    name: lambda s, form=name: f"{moment(s):{form}}" for name in ("%H:%M", "%I:%M %p", "%H:%M:%S.%f", "%H:%M:%S+02")
}


def read(path, column="x"):
    data = plan_of(path, time=False).data
    return data.kinds[column], data.inputs.numbers[:, data.schema.quantities[column]]


@pytest.mark.parametrize("how", [*DURATIONS, *TIMES])
def test_durations_and_times_are_seconds_in_training_and_at_prediction(how, tmp_path):
    random, spell = np.random.default_rng(0), (DURATIONS | TIMES)[how]
    seconds = random.integers(0, 1440, 240) * 60 if how in TIMES else np.exp(random.uniform(5, 12, 240)).astype(int)
    plain = table().assign(x=seconds, y=lambda frame: frame["y"] + seconds / 1e4)
    spelled = plain.assign(x=[spell(int(value)) for value in seconds])
    spelled.to_csv(path := tmp_path / "t.csv", index=False)
    kind, values = read(path)
    assert kind == "number" and values.tolist() == seconds.tolist()

    as_durations = plain.assign(x=pd.to_timedelta(seconds, "s"))
    model = select(path, families=RIDGE).model
    expected = model.predict(as_durations)
    np.testing.assert_allclose(model.predict(spelled[:1]), expected[:1])
    np.testing.assert_allclose(
        predict_file(model, make_settings({"data": path, "target": ""}))[0]["prediction"], expected
    )
    if how != "stopwatch":  # nothing tells such a model that 12:30 is minutes
        np.testing.assert_allclose(select(as_durations, families=RIDGE).model.predict(spelled), expected)


@given(st.integers(-(10**10), 10**10))
def test_any_duration_reads_back(milliseconds):
    duration = pd.Timedelta(milliseconds=milliseconds)
    for text in (str(duration), str(duration.to_pytimedelta()), duration.isoformat()):
        assert seconds_of(text, HOURS_FIRST) == pytest.approx(milliseconds / 1000, abs=1e-6)


def test_times_in_a_workbook(tmp_path):
    from openpyxl import Workbook

    seconds, book = np.random.default_rng(0).integers(1, 86_400, 60).tolist(), Workbook()
    for row in [("x", "z", "y"), *((moment(s).time(), timedelta(seconds=3 * s), n / 7) for n, s in enumerate(seconds))]:
        book.active.append(row)
    book.save(path := tmp_path / "t.xlsx")
    np.testing.assert_allclose([read(path)[1], read(path, "z")[1] / 3], [seconds, seconds], atol=0.01)


@pytest.mark.parametrize(
    "values",
    [
        ["80s", "90s", "70s"],
        ["5m", "10m", "20m"],
        ["2d", "3d"],
        ["20-45-77", "40-13-22"],
        ["2024-19-45", "2023-77-01"],
        ["1W", "6M", "1Y"],
        ["6m", "18m", "2y"],
        ["32D", "36H"],
    ],
)
def test_what_only_looks_like_a_duration_or_a_date_stays_a_category(values):
    assert plan_of(table().assign(x=values * (240 // len(values)))).data.kinds["x"] == "category"


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y%m%dT%H%M%S", "%Y%m%dT%H%MZ", "%Y%m%d%H%M%S", "%Y%m%d_%H%M"])
def test_compact_dates(form, tmp_path):
    minutes = np.random.default_rng(0).integers(0, 10**6, 240)
    dates = (pd.Timestamp("2022-01-01") + pd.to_timedelta(minutes, "min")).floor("min" if "H" in form else "D")
    table().assign(x=dates.strftime(form)).to_csv(path := tmp_path / "t.csv", index=False)
    for data in (path, pd.read_csv(path)):
        kind, days = read(data)
        assert kind == "date" and days.tolist() == read(table().assign(x=dates))[1].tolist()


@pytest.mark.parametrize(
    ("usual", "stray"),
    [("{} Lakh", "{} Cr"), ("${}", "€{}"), ("{}", "{} lb"), ("{}%", "{}"), ("{} kg", "{} lbs"), ("{} MW", "{} mW")],
)
@pytest.mark.parametrize("count", [1, 200])
def test_a_few_cells_in_another_unit_are_blanks_with_a_finding(usual, stray, count, tmp_path):
    random, frame = np.random.default_rng(count), table(rows=5000)
    numbers, is_stray = random.uniform(1, 90, 5000).round(2), random.permutation(5000) < count
    frame["x"] = [(stray if odd else usual).format(number) for number, odd in zip(numbers, is_stray)]
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    np.testing.assert_array_equal(read(path)[1], np.where(is_stray, np.nan, numbers))
    result = select(path, families={"ridge": {"degree": 1}}, nested=False)
    said = "1 cell in 'x' is" if count == 1 else f"{count} cells in 'x' are"
    assert f"{said} in another unit" in codes(result)["unreadable_cells"]
    with pytest.warns(UserWarning, match="another unit"):
        predicted = result.model.predict(frame)
    np.testing.assert_allclose(predicted, result.model.predict(frame.assign(x=np.where(is_stray, np.nan, numbers))))


def test_a_new_file_that_is_all_in_another_unit_is_refused(tmp_path):
    frame = table().assign(x=[f"{n % 50 + 1} kg" for n in range(240)])
    frame.assign(x=frame["x"].str.replace("kg", "lb")).to_csv(path := tmp_path / "new.csv", index=False)
    with pytest.raises(InputError, match="'x'"):
        predict_file(select(frame, families=RIDGE).model, make_settings({"data": path, "target": ""}))


@pytest.mark.parametrize("units", ["-,$", "$,-", "[-],(kg)", "-,%"])
def test_a_row_of_units(units, tmp_path):
    (path := tmp_path / "t.csv").write_text(
        table(columns=2)[["x0", "y"]].to_csv(index=False).replace("\n", f"\n{units}\n", 1)
    )
    assert len(plan_of(path).data) == 240 and "of units" in codes(plan_of(path))["file_layout"]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("2h50", 10_200), ("14:30 h", 52_200), ("1:02:03:04", 93_784), ("@ 3 days", 259_200), ("1ms 5µs", 0.001005)],
)
def test_rarer_spellings(text, seconds):
    assert seconds_of(tidy(text), HOURS_FIRST) == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("name", "cells", "seconds"),
    [
        ("x", ["08:30", "09:15:20", "07:05"], [30_600, 33_320, 25_500]),
        ("x", ["12:10", "1:02:10", "5:30"], [730, 3730, 330]),
        ("hours_worked", ["39:48", "41:00", "8:30"], [143_280, 147_600, 30_600]),
    ],
)
def test_hours_are_told_from_minutes(name, cells, seconds):
    assert read(table().assign(**{name: cells * 80}), name)[1][:3].tolist() == seconds


def test_minutes_stay_minutes_however_they_are_spelled():
    minutes = np.random.default_rng(0).integers(1, 50, 240) * 3
    forms = ["{} min", "{} minutes", "{} mins", "{}"] * 60
    plain = table().assign(x=minutes, y=lambda frame: frame["y"] + minutes / 20)
    spelled = plain.assign(x=[f"{minutes[0] / 60} h", *map(str.format, forms[1:], minutes[1:])])
    np.testing.assert_allclose(read(spelled)[1], minutes)
    model = select(spelled, families=RIDGE).model
    for rows in (plain, plain.assign(x=pd.to_timedelta(minutes, "min"))):
        np.testing.assert_allclose(model.predict(rows), model.predict(spelled))


def test_a_few_durations_as_a_target_are_classes():
    terms = np.array(["3 months", "1 year", "2 years"])[table("multiclass")["y"]]
    assert plan_of(table().assign(y=terms)).data.target.labels.tolist() == sorted(set(terms))


def test_many_cells_with_a_unit_among_bare_ones_must_be_of_their_size():
    weights = np.random.default_rng(0).normal(70, 10, 240).round(1)

    def with_unit(factor):
        return table().assign(x=[f"{w * factor:.1f} lb" if n % 6 == 0 else f"{w}" for n, w in enumerate(weights)])

    np.testing.assert_allclose(read(with_unit(1))[1], weights)
    with pytest.raises(InputError, match="mixes units"):
        plan_of(with_unit(2.2))


def test_a_unit_that_training_lacked_is_a_blank_in_a_batch_of_any_size():
    model, row = select(table(), families=RIDGE).model, table()[:1]
    with pytest.warns(UserWarning, match="another unit"):
        assert model.predict(row.assign(x0="2 lb")) == model.predict(row.assign(x0=np.nan))
    assert model.predict(row.assign(x0="$2")) == model.predict(row.assign(x0=2))


def test_compact_dates_with_stand_ins_for_none():
    days = pd.date_range("2022-01-01", periods=237).strftime("%Y%m%d").astype(int)
    kind, values = read(table().assign(x=[0, 99_999_999, 0, *days]))
    assert kind == "date" and np.isnan(values).tolist() == [True] * 3 + [False] * 237


def test_a_quantity_that_is_called_a_number_is_no_key():
    numbers = np.random.default_rng(0).choice(np.arange(10_000, 99_999), (2, 240), replace=False)
    frame = table().assign(reynolds_number=numbers[0], parcel_number=numbers[1], y=table()["y"] + numbers[0] / 2e4)
    kinds = plan_of(frame).data.kinds
    assert (kinds["reynolds_number"], kinds["parcel_number"]) == ("number", "identifier")


def test_arrows_intervals_and_finest_times():
    hours = np.arange(240) % 23
    spans = pa.array([(0, 1, int(hour) * 3600 * 10**9) for hour in hours], pa.month_day_nano_interval())
    times = pa.array(hours * 3600 * 10**9 + 1, pa.time64("ns"))
    frame = as_frame(pa.table(table()).append_column("x", spans).append_column("z", times))
    np.testing.assert_allclose([read(frame)[1] - 86_400, read(frame, "z")[1]], [hours * 3600] * 2)
