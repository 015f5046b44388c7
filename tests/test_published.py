"""Published answers, and the public tables as they come."""

import numpy as np
import pandas as pd
import pytest
from generated import codes, nested, plan_of, select

ROLES = {
    "adult": {"target": "income", "drop": "fnlwgt"},
    "telco_churn": {"target": "Churn"},
    "titanic": {"target": "survived", "drop": ["boat", "body"]},
    "concrete": {"target": "strength"},
    "california_housing": {"target": "median_house_value"},
    "wine_quality_white": {"target": "quality"},
    "khan_srbct": {"target": "tumour", "split_column": "split"},
    "parkinsons_telemonitoring": {"target": "total_UPDRS", "group": "subject#", "drop": "motor_UPDRS"},
    "bike_sharing_hourly": {"target": "cnt", "time": "dteday", "drop": ["casual", "registered"]},
}


def least_squares(degree):
    return {"ridge": {"degree": degree, "lambda": 0}}


def test_auto_leave_one_out(datasets):
    frame = pd.read_csv(datasets / "textbook/auto.csv")[["mpg", "horsepower"]]
    settings = {"validation": "loo", "nested": False, "test_size": 0, "metric": "mse"}
    trials = select(frame, "mpg", families=least_squares([1, 2, 3, 4, 5]), **settings).trials
    expected = [24.23151, 19.24821, 19.33498, 19.42443, 19.03321]
    assert trials.sort_values("degree")["validation"].round(5).tolist() == expected


def test_prostate_least_squares(datasets):
    settings = {"drop": "id", "split_column": "train", "metric": "mse", "families": least_squares(1)}
    record = select(datasets / "textbook/prostate.csv", "lpsa", **settings).to_dict()
    assert (round(record["test"]["estimate"], 3), round(record["baseline"]["test"], 3)) == (0.521, 1.057)


def test_bishop_coefficients(datasets):
    frame = pd.read_csv(datasets / "textbook/bishop_curvefitting.csv")
    cubic, exact = (select(frame, "t", families=least_squares(degree), test_size=0).model for degree in (3, 9))
    assert np.polyfit(frame["x"], cubic.predict(frame), 3)[::-1].round(2).tolist() == [0.31, 7.99, -25.43, 17.37]
    np.testing.assert_allclose(exact.predict(frame), frame["t"], atol=1e-8)


@pytest.mark.parametrize(
    ("name", "degree", "certified"), [("filip", 10, 0.000795851382172941), ("longley", 1, 836424.055505915)]
)
def test_nist_certified_residuals(datasets, name, degree, certified):
    path = datasets / f"textbook/nist_{name}.csv"
    model, frame = select(path, families=least_squares(degree), test_size=0).model, pd.read_csv(path)
    assert ((model.predict(frame) - frame["y"]) ** 2).sum() == pytest.approx(certified, rel=1e-9)


@pytest.mark.defaults
def test_a_256_20_10_network_beats_the_reported_digits(datasets):
    settings = {"split_column": "split", "validation": "holdout", "families": {"mlp": {"width": 20, "layers": 1}}}
    record = select(datasets / "textbook/usps_zip.csv.gz", "digit", **settings).to_dict()
    assert record["metrics"]["accuracy"]["test"]["estimate"] * 2007 > 1815


def test_one_nearest_neighbour_on_a_common_scale_gets_the_known_digits(datasets):
    families = {"knn": {"neighbors": 1, "scale": ["common", "column"]}}
    settings = {"split_column": "split", "validation": "holdout", "families": families}
    record = select(datasets / "textbook/usps_zip.csv.gz", "digit", **settings).to_dict()
    assert record["selected"]["params"]["scale"] == "common"
    assert round(record["metrics"]["accuracy"]["test"]["estimate"] * 2007) == 1894


@pytest.mark.parametrize("name", ROLES)
@pytest.mark.defaults
def test_a_public_table_runs_as_it_is_and_has_no_leak(datasets, name):
    result = select(datasets / f"tables/{name}.csv.gz", **ROLES[name], families=["tree"], trials=1)
    assert not {"leak", "late_labels", "repeated_identifier", "unreadable_cells"} & set(codes(result))
    if name != "parkinsons_telemonitoring":
        assert nested(result) < 0.97 * result.to_dict()["baseline"]["nested"]


@pytest.mark.parametrize(
    ("name", "columns"), [("titanic", ["boat", "body"]), ("bike_sharing_hourly", ["casual", "registered"])]
)
def test_known_leaks_are_named(datasets, name, columns):
    message = codes(plan_of(datasets / f"tables/{name}.csv.gz", **ROLES[name] | {"drop": []}))["leak"]
    assert all(repr(column) in message for column in columns)


@pytest.mark.defaults
def test_grouping_parkinsons_by_subject_gives_the_much_worse_honest_error(datasets):
    path, roles = datasets / "tables/parkinsons_telemonitoring.csv.gz", ROLES["parkinsons_telemonitoring"]
    named, found, ungrouped = (
        select(path, **roles | {"group": group}, families=["tree"], trials=1) for group in ("subject#", None, False)
    )
    assert nested(found) == nested(named) > 2 * nested(ungrouped)


@pytest.mark.parametrize("key", ["subject#", "c"])
def test_parkinsons_subjects_are_found_under_any_name(datasets, key):
    frame = pd.read_csv(datasets / "tables/parkinsons_telemonitoring.csv.gz", sep="\t").drop(columns="motor_UPDRS")
    plan, subjects = plan_of(frame.rename(columns={"subject#": key}), "total_UPDRS"), frame["subject#"].to_numpy()
    assert not np.isin(subjects[plan.test], subjects[plan.development]).any()


@pytest.mark.parametrize("until", ["2012-07-01", "2011-09-01"])
def test_bike_sharing_is_validated_forward(datasets, until):
    frame = pd.read_csv(datasets / "tables/bike_sharing_hourly.csv.gz").query("dteday < @until")
    data = plan_of(frame, "cnt").data
    assert data.roles.single == {"target": "cnt", "time": "dteday"} and data.kinds["casual"] == "leak"


# Each was checked in the table itself.
REGROUPED = {
    "titanic": "families share a fare, a cabin and their fate",
    "page_blocks": "blocks of one exact size are the same element of a page, and share their class",
    "concrete": "one mix is tested at several ages",
    "power_plant": "the hours of one day share their exhaust vacuum and their weather",
}


@pytest.mark.defaults
def test_no_table_of_the_suite_is_refused_or_loses_an_input(datasets):
    regrouped = set()
    for name, task in pd.read_csv(datasets / "suite/index.csv")[["name", "task"]].to_numpy():
        plan = plan_of(datasets / f"suite/{name}.csv.gz", "target", task=task)
        assert set(plan.data.kinds.values()) <= {"target", "number", "category", "boolean", "constant"}, name
        regrouped |= {name} if {"group_found", "time_found"} & set(codes(plan)) else set()
    assert regrouped == set(REGROUPED)
