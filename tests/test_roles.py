"""With only the target named, the plan finds subjects, dates and leaks, and leaves other tables alone."""

import sqlite3

import numpy as np
import ordinary
import pandas as pd
import pytest
from generated import codes, plan_of, select, table
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets as bundled

from fitgraph import InputError

pytestmark = pytest.mark.defaults

FOUND = {"group_found", "time_found", "leak", "leak_kept", "copies", "columns_unused"}


def divides(plan, subjects):
    """The largest share of a split's scored rows whose subject it also trains on."""
    splits = [split for study in plan.studies for split in study.splits]
    pairs = [(plan.development, plan.test), *((split.train, split.scored) for split in splits)]
    return max(np.isin(subjects[scored], subjects[train]).mean() for train, scored in pairs)


@pytest.mark.parametrize(("patients", "each", "alike"), [(60, 8, 0.0), (150, 3, 0.7), (25, 40, 0.5)])
@pytest.mark.parametrize("key", ["patient_id", "mrn", "usubjid", "cust_no", "Teilnehmer", "k"])
@pytest.mark.parametrize("spelled", ["{}", "S-{}"])
def test_a_column_that_names_subjects_keeps_them_whole(key, spelled, patients, each, alike):
    frame, subjects = ordinary.visits(patients, each, patients, key, spelled, alike)
    plan = plan_of(frame)
    assert not divides(plan, subjects) and "leak" not in codes(plan)
    assert repr(key) in codes(plan)["group_found"] and "group: false" in codes(plan)["group_found"]


@pytest.mark.parametrize("role", [{"drop": "patient_id"}, {"id": "patient_id"}], ids=str)
def test_dropping_the_key_does_not_divide_its_subjects(role):
    frame, subjects = ordinary.visits(60, 8, 0, "patient_id", alike=0.5)
    assert not divides(plan_of(frame, **role), subjects)


@pytest.mark.parametrize(("patients", "each"), [(60, 8), (200, 3), (1500, 4), (30, 50)])
@pytest.mark.parametrize("seed", range(3))
def test_subjects_are_found_by_the_inputs_that_they_repeat(patients, each, seed):
    frame, subjects = ordinary.visits(patients, each, seed, vitals=True)
    plan = plan_of(frame)
    assert not divides(plan, subjects) and "'age', 'height'" in codes(plan)["group_found"]
    assert plan.data.kinds["age"] == plan.data.kinds["height"] == "number"


@pytest.mark.parametrize(("patients", "each", "alike"), [(100, 6, 0.997), (80, 12, 0.98)])
def test_subjects_are_found_as_tight_clusters(patients, each, alike):
    frame, subjects = ordinary.visits(patients, each, 1, alike=alike)
    plan = plan_of(frame)
    assert divides(plan, subjects) < 0.1 and "group: false" in codes(plan)["group_found"]


@pytest.mark.parametrize(("patients", "each", "alike"), [(60, 8, 0.95), (30, 60, 0.9)])
def test_subjects_are_found_as_runs_of_like_rows(patients, each, alike):
    frame, subjects = ordinary.visits(patients, each, 1, alike=alike)
    order = np.argsort(subjects, kind="stable")
    assert divides(plan_of(frame.iloc[order]), subjects[order]) < 0.1


@pytest.mark.parametrize("shuffle", [True, False])
def test_many_small_classes_are_no_subjects(shuffle):
    x, y = bundled.make_blobs(900, 12, centers=60, random_state=0, shuffle=shuffle)
    assert not FOUND & set(codes(plan_of(pd.DataFrame(x).assign(y=y), task="multiclass")))


def test_an_id_is_never_read_as_a_number():
    frame = table().assign(key=[f"{n}{'kg' if n % 2 else 'm'}" for n in range(240)])
    assert plan_of(frame, id="key").data.kinds["key"] == "id"


def test_a_few_machines_and_the_start_of_a_sample_number_name_subjects():
    frame, subjects = ordinary.visits(12, 50, 0, "Anlage", "K{}", alike=0.8)
    assert not divides(plan_of(frame), subjects)
    frame, subjects = ordinary.visits(60, 6, 0)
    assert not divides(plan_of(frame.assign(sample=[f"K{s}_{n}" for n, s in enumerate(subjects)])), subjects)


def test_group_false_asks_about_the_same_subjects():
    frame, subjects = ordinary.visits(60, 8, 0, "patient_id", vitals=True)
    for none in (False, "false"):
        plan = plan_of(frame, group=none)
        assert divides(plan, subjects) > 0.9 and not FOUND & set(codes(plan))
        assert plan.data.kinds["patient_id"] == "category"


def test_subjects_that_your_own_split_divides_make_the_estimate_doubtful():
    frame = ordinary.visits(60, 8, 0, "patient_id")[0].assign(side=["train", "train", "test"] * 160)
    result = select(frame, split_column="side", families=["tree"], trials=1)
    assert "'patient_id'" in codes(result)["repeated_identifier"]
    assert repr(result).startswith("Warning") and "honest" not in repr(result)


@pytest.mark.parametrize(("rows", "columns", "places"), [(300, 5, 4), (1000, 2, 4), (150, 30, 2), (25_000, 12, 3)])
def test_near_copies_stay_on_one_side(rows, columns, places):
    frame, originals = ordinary.rounded_twice(rows, columns, rows, places)
    plan = plan_of(frame)
    assert divides(plan, originals) < 0.02 and "nearly" in codes(plan)["copies"]


@pytest.mark.parametrize("form", [(600, 8, 0, 0.1), (2000, 3, 1, 0.03, 4), (400, 40, 2, 0.3, 3)], ids=str)
def test_a_class_filled_up_by_smote_is_refused(form):
    with pytest.raises(InputError, match=r"SMOTE.*before"):
        plan_of(ordinary.smote(*form))
    assert len(plan_of(ordinary.smote(*form), duplicates="independent").test)


@pytest.mark.parametrize(("rows", "decimals"), [(3000, 1), (20_000, 2)])
def test_a_large_class_of_rounded_measurements_is_not_taken_for_smote(rows, decimals):
    random = np.random.default_rng(0)
    is_ill = random.random(rows) < 0.03
    levels = 50 + random.normal(size=(rows, 2)) * np.where(is_ill, 10, 0.4)[:, None]
    frame = pd.DataFrame(levels.round(decimals), columns=["a", "b"]).assign(y=is_ill, age=random.integers(20, 90, rows))
    assert len(plan_of(frame).test)


@pytest.mark.parametrize("form", [(400, 50, 0, "ref", 9), (900, 30, 1, "Belegnummer", 500)], ids=str)
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_reference_number_is_no_input(form, shuffled):
    frame = ordinary.in_runs(*form)
    plan = plan_of(frame.sample(frac=1, random_state=0) if shuffled else frame)
    assert plan.data.kinds[form[3]] == "identifier" and repr(form[3]) in codes(plan)["columns_unused"]


def test_a_measurement_by_which_the_table_is_sorted_stays_an_input():
    frame = table(rows=400).assign(people=lambda rows: np.exp(11 + rows["x0"]).round()).sort_values("people")
    assert plan_of(frame.drop(columns="x0")).data.kinds["people"] == "number"


@pytest.mark.parametrize(("rows", "places"), [(1500, 25), (2000, 200)])
@pytest.mark.parametrize(
    ("name", "spelled"),
    [("neighbourhood", "N{}"), ("postcode", "0{:04}"), ("product_line", "line {}"), ("store_id", "{}"), ("q", "Q{}")],
)
def test_categories_that_new_rows_share_stay_inputs(name, spelled, rows, places):
    plan = plan_of(ordinary.houses(rows, places, places, name, spelled))
    assert plan.data.kinds[name] == "category" and not FOUND & set(codes(plan))


@pytest.mark.parametrize(("days", "name", "step"), [(730, "date", 1.5), (200, "Tag", 3.0), (6000, "when", 0.5)])
@pytest.mark.parametrize("seed", range(3))
def test_a_date_that_matters_is_validated_forward(days, name, step, seed):
    frame = ordinary.wandering_sales(days, seed, name, step).sample(frac=1, random_state=seed)
    plan, dates = plan_of(frame), frame[name].to_numpy()
    assert dates[plan.development].max() < dates[plan.test].min() and "time: false" in codes(plan)["time_found"]
    assert np.array_equal(plan_of(frame, drop=name).test, plan.test)
    assert plan_of(frame, time=False).problem.timeline is None


SPELLINGS = {
    "three columns": lambda days: {"year": days.year, "month": days.month, "day": days.day},
    "two columns": lambda days: {"Yr Sold": days.year, "mnth": days.month},
    "weeks": lambda days: {"w": days.strftime("%G-W%V")},
    "quarters": lambda days: {"q": days.to_period("Q").astype(str)},
    "digits": lambda days: {"dt": days.strftime("%Y%m%d").astype(int)},
    "months in digits": lambda days: {"ym": days.strftime("%Y%m").astype(int)},
    "Unix seconds": lambda days: {"created_at": (days - pd.Timestamp(0)).days * 86_400},
    "with blanks": lambda days: {"date": days.where(np.arange(len(days)) % 7 > 0)},
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_time_is_found_however_it_is_written(spelling):
    frame = ordinary.wandering_sales(1400, 0)
    plan = plan_of(frame.assign(**SPELLINGS[spelling](pd.DatetimeIndex(frame.pop("date")))))
    assert "time_found" in codes(plan) and plan.development.max() < plan.test.min()
    assert len(plan.test) / len(plan.data) == pytest.approx(0.2, abs=0.04)


def test_a_short_series_is_validated_forward():
    years = np.arange(1995, 2023)
    assert "time_found" in codes(plan_of(pd.DataFrame({"year": years, "y": 1.06 ** (years - 1995)})))


@pytest.mark.parametrize("name", ["cure_time", "year_built", "mileage"])
def test_a_table_that_is_sorted_by_an_input_keeps_it_and_its_random_folds(name):
    values = np.sort(np.random.default_rng(1).integers(1000, 200_000, 400))
    frame = table(rows=400).assign(**{name: values}, y=lambda rows: rows["y"] + values / 30_000)
    assert not FOUND & set(codes(plan_of(frame)))


def test_stores_that_each_wander_are_forecast_as_the_same_stores():
    stores = [ordinary.wandering_sales(120, seed, step=3).assign(store_id=seed + 1) for seed in range(40)]
    data = plan_of(pd.concat(stores)).data
    assert data.roles.single == {"target": "y", "time": "date"} and data.kinds["store_id"] == "category"


def test_visits_on_different_dates_are_not_a_series():
    frame, subjects = ordinary.visits(80, 6, 0, "patient_id")
    days = subjects * 9 + np.random.default_rng(0).integers(0, 20, len(frame))
    data = plan_of(frame.assign(seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D"))).data
    assert data.roles.single == {"target": "y", "group": "patient_id"}


def test_yesterdays_value_is_no_leak():
    frame = ordinary.series(5000, 0, "walk").assign(before=lambda rows: rows["y"].shift())
    assert "leak" not in codes(plan_of(frame)) and "leak" in codes(plan_of(frame.assign(tax=0.19 * frame["y"])))


def test_folds_that_cannot_run_forward_make_the_estimate_doubtful():
    assert "time: false" in codes(plan_of(ordinary.wandering_sales(400, 0), repeats=2))["time_ignored"]


@pytest.mark.parametrize(("rows", "name"), [(600, "birth_date"), (3000, "dob"), (1500, "d1")])
def test_a_birth_date_changes_nothing(rows, name):
    frame = ordinary.with_births(rows, rows, name)
    plan = plan_of(frame)
    assert not FOUND & set(codes(plan)) and np.array_equal(plan.test, plan_of(frame.drop(columns=name)).test)


@given(st.integers(0, 10**6), st.integers(60, 900), st.sampled_from(["regression", "binary", "multiclass"]))
def test_independent_rows_get_no_role(seed, rows, task):
    random = np.random.default_rng([seed, 1])
    frame = (
        table(task, rows, seed=seed)
        .round(2)
        .assign(age=random.integers(18, 90, rows), kind=random.integers(0, 4, rows))
    )
    frame["signed"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 700, rows), unit="D")
    assert not FOUND & set(codes(plan_of(frame, task=task)))


@pytest.mark.parametrize(
    "form",
    [
        (2000, 0, "cancellation_reason", 0.85),
        (500, 1, "grund", 0.5, "none"),
        (4000, 2, "fee", 0.4, 0.0, (9.5, 20.0, 35.0, 80.0)),
        (900, 3, "exit_score", 0.2, np.nan, (1.0, 2.0, 3.0)),
    ],
    ids=str,
)
def test_a_one_sided_leak_is_left_out_and_known_brings_it_back(form):
    frame, name = ordinary.churn(*form), form[2]
    result = select(frame, families={"logistic": {"degree": 1}})
    assert repr(result).startswith(f"Left out    {name!r}") and "known" in codes(result)["leak"]
    assert result.to_dict()["columns"][name] == "leak" and result.to_dict()["nested"]["estimate"] > 0.45
    assert len(result.model.predict(frame.drop(columns=name))) == len(frame)
    assert not FOUND & set(codes(plan := plan_of(frame, known=name))) and name in plan.data.schema.names


def made_afterwards(kind):
    frame = ordinary.noise(900)
    size, days = np.exp(frame.pop("m3")) * 900, pd.to_timedelta((frame.pop("m4") * 200).round(), unit="D")
    price, start = size * np.exp(5.5 + 0.3 * frame["m0"]), pd.Timestamp("2022-01-01") + days
    stay = np.random.default_rng(1).integers(0, 30, 900)
    end = start + pd.to_timedelta(stay, unit="D")
    columns = {
        "a cut, twice": {"minutes": size, "hours": size / 60, "y": size > 1000},
        "a rounded ratio": {"size": size, "per_size": (price / size).round(), "y": price},
        "two dates": {"start": start, "end": end, "y": stay * 1.5},
        "a comparison": {"promised": start + pd.Timedelta(days=15), "came": end, "y": stay > 15},
        "two tallies": {"promised": (due := stay[::-1]), "took": stay, "y": stay > due},
        "a copy with slips": {"closed": (stay > 23) ^ (np.arange(900) % 25 == 0), "y": stay > 23},
        "a band": {"band": pd.qcut(price, 6, labels=list("fbdace")).astype(str), "y": price},
    }[kind]
    return frame.assign(**columns), set(columns) - {"y"}


@pytest.mark.parametrize(
    "kind",
    ["a cut, twice", "a rounded ratio", "two dates", "a comparison", "two tallies", "a copy with slips", "a band"],
)
def test_what_was_worked_out_from_the_target_or_gave_it_is_a_leak(kind):
    frame, leaks = made_afterwards(kind)
    assert {name for name, role in plan_of(frame).data.kinds.items() if role == "leak"} == leaks


def test_a_value_that_rules_an_event_out_is_no_leak():
    frame = ordinary.noise(2000, positives=0.3).assign(sex=["f", "m"] * 1000)
    assert "leak" not in codes(plan_of(frame.assign(y=frame["y"] * (frame["sex"] == "f"))))


@pytest.mark.parametrize(("rows", "positives"), [(100_000, 150), (60_000, 400), (400, 7)])
def test_a_copy_of_a_rare_target_is_a_leak(rows, positives):
    frame = ordinary.noise(rows, seed=positives, positives=positives / rows)
    assert plan_of(frame.assign(flag=frame["y"])).data.kinds["flag"] == "leak"


def test_a_strong_sign_of_a_rare_class_is_no_leak():
    frame = ordinary.noise(100_000, positives=0.002)
    assert "leak" not in codes(plan_of(frame.assign(alarm=frame["y"] | (frame["m0"] > 2.3))))


def test_the_amount_of_a_claim_gives_their_number_away():
    frame = ordinary.claims(3000, 0, -1.2)
    assert plan_of(frame.assign(paid=frame["y"] * np.exp(frame["m4"]))).data.kinds["paid"] == "leak"


@pytest.mark.parametrize(("rows", "slope", "spread"), [(200, 3, 0.05), (2000, -0.4, 1e-4)])
def test_the_only_input_is_the_relation_sought(rows, slope, spread):
    frame = ordinary.noise(rows, 2).assign(y=lambda rows: slope * rows["m0"] + spread * rows["m1"])[["m0", "y"]]
    result = select(frame, families=["ridge"])
    assert not FOUND & set(codes(result)) and result.to_dict()["nested"]["estimate"] < 1.2 * spread


def test_an_only_input_that_tells_the_class_makes_the_estimate_doubtful():
    result = select(pd.DataFrame({"closed": ["a", "b"] * 50, "y": [0, 1] * 50}), families=["tree"])
    assert "known" in codes(result)["leak_kept"] and "honest" not in repr(result)


def test_classes_that_are_far_apart_lose_no_input():
    iris = bundled.load_iris(as_frame=True).frame
    assert "leak" not in codes(plan_of(iris.assign(target=iris["target"] == 0), "target"))


@pytest.mark.parametrize(("rows", "rate", "name"), [(5000, 0.0, "y"), (600, -0.4, "n"), (3000, 0.9, "class_size")])
def test_counts_are_quantities(rows, rate, name):
    assert plan_of(ordinary.claims(rows, rows, rate).rename(columns={"y": name}), name).data.classes == 0


@pytest.mark.parametrize("edges", [(-2, -1, 0.2, 1.4), (-1.4, -1.1, -0.6, 0.2)], ids=["bell", "J"])
def test_ratings_are_quantities(edges):
    assert plan_of(table(rows=1500).assign(y=lambda rows: 1 + np.digitize(rows["y"], edges))).data.classes == 0


@pytest.mark.parametrize("name", ["iris", "digits", "wine"])
@pytest.mark.parametrize("first", [0, 1])
def test_class_codes_stay_classes(name, first):
    frame = getattr(bundled, f"load_{name}")(as_frame=True).frame
    assert plan_of(frame.assign(target=frame["target"] + first), "target").data.classes == frame["target"].nunique()


def test_many_class_codes_stay_classes():
    x, y = bundled.make_blobs(2000, 8, centers=26, cluster_std=6, random_state=0)
    assert plan_of(pd.DataFrame(x).assign(y=y)).data.classes == 26


def test_where_the_values_leave_the_task_open_it_is_refused():
    frame = table(rows=1000).assign(y=lambda rows: 1 + pd.qcut(rows["y"], 5, labels=False))
    with pytest.raises(InputError, match="set task"):
        plan_of(frame)
    assert [plan_of(frame, task=task).data.classes for task in ("regression", "multiclass")] == [0, 5]


def places(plan):
    """Each row's fold, or -1 for a test row."""
    place = np.full(len(plan.data), -1)
    for split in plan.final.splits:
        place[split.scored] = split.fold
    return place


def with_copies(task, rows, seed):
    """A tenth are copies, and a few more become copies once `extra` is gone."""
    frame = table(task, rows, seed=seed).assign(extra=np.random.default_rng(seed).normal(size=rows))
    more = [frame.sample(rows // 10, random_state=seed), frame.sample(rows // 50, random_state=1).assign(extra=0.5)]
    return pd.concat([frame, *more], ignore_index=True).sample(frac=1, random_state=seed, ignore_index=True)


@given(st.integers(0, 10**6), st.integers(500, 4000), st.sampled_from(["regression", "binary"]))
def test_the_split_outlasts_a_dropped_or_added_column(seed, rows, task):
    frame = with_copies(task, rows, seed)
    before, fewer = places(plan_of(frame)), frame.drop(columns="extra")
    same_copies = frame.groupby("x0")["extra"].transform("nunique") == 1
    for plan in (plan_of(fewer), plan_of(frame, drop="extra"), plan_of(frame.assign(new=frame["x0"] ** 2))):
        assert np.array_equal(places(plan)[same_copies], before[same_copies])
        assert "copies" in codes(plan)


def test_the_split_of_a_query_outlasts_a_dropped_column(tmp_path):
    with sqlite3.connect(path := tmp_path / "t.db") as database:
        table("binary", 400).to_sql("t", database, index=False)
    first, second = (plan_of(f"sqlite:///{path}", query=f"select {names} from t") for names in ("*", "y, x1, x0, x3"))
    assert np.array_equal(first.data.positions[first.test], second.data.positions[second.test])
