"""The five rules. Each check is also run against a deliberately broken build, where it must fail."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated import RIDGE, SIDES, codes, messy, plan_of, select, table, with_sides

import fitgraph.search.session
import fitgraph.shipping
from fitgraph.assessment.estimate import nested_estimate
from fitgraph.fitting.workspace import Workspace
from fitgraph.search.family_search import FamilySearch
from fitgraph.search.nested import nested_search
from fitgraph.search.session import open_session
from fitgraph.tables import dataset

# Ranges from the target, early stopping, adaptive proposals, column choice and a threshold.
ADAPTIVE = {
    "regression": {"families": {"lasso": {"degree": 1, "features": [2, 4]}, "tree": {}, "boosting": {}}, "trials": 3},
    "binary": {"families": ["svm", "boosting"], "trials": 3, "metric": "f1", "average": True},
    "multiclass": {},  # the default search, whose budget follows the scores
}
TASKS = ["regression", "binary", pytest.param("multiclass", marks=pytest.mark.defaults)]


def scrambled(frame, rows, seed=1):
    """The table with these rows' inputs and targets replaced."""
    task = "regression" if frame["y"].dtype.kind == "f" else ("binary", "multiclass")[frame["y"].max() - 1]
    other = messy(task, len(frame), seed)
    other = other.assign(x0=other["x0"] * 50 + 9, colour="purple", y=other["y"] * (1000 if task == "regression" else 1))
    return frame.assign(**{name: frame[name].mask(rows, other[name]) for name in other if name in frame})


def check_rule_1(frame, **settings):
    is_test = frame["side"] == "test"
    first, second = (select(data, **SIDES, **settings) for data in (frame, scrambled(frame, is_test)))
    before, after = first.to_dict(), second.to_dict()
    assert before["test"] != after["test"]
    for key in ("selected", "inner_best", "nested", "diagnosis", "leaderboard", "trials"):
        assert before[key] == after[key]
    pd.testing.assert_frame_equal(first.trials, second.trials, check_exact=True)
    np.testing.assert_array_equal(first.model.predict(frame), second.model.predict(frame))


def check_rule_2(frame, fold=2, **settings):
    # Half of the fold is replaced, so that the other half shows whether its model changed.
    in_fold = (frame["fold"] == fold) & (frame["side"] == "train")
    changed = in_fold & (np.arange(len(frame)) % 2 == 0)
    first, second = (select(data, **SIDES, **settings) for data in (frame, scrambled(frame, changed)))
    trials = [
        r.trials[r.trials["study"] == fold].dropna(axis=1, how="all").reset_index(drop=True) for r in (first, second)
    ]
    assert len(trials[0]) and not first.trials.equals(second.trials)
    pd.testing.assert_frame_equal(*trials, check_dtype=False, check_like=True, rtol=1e-12)
    kept = [result.predictions[in_fold & ~changed] for result in (first, second)]
    pd.testing.assert_frame_equal(*kept, rtol=1e-12)


def check_rule_3(frame, **settings):
    """The model shipped from a fold's training rows is the one that the nested loop scored on that fold."""
    whole = select(frame, **SIDES, **settings)
    as_test = frame[frame["side"] == "train"]
    as_test = as_test.assign(side=np.where(as_test["fold"] == 0, "test", "train"))
    shipped = select(as_test, **SIDES, **settings).model
    scored = whole.predictions.query("part == 'development' and fold == 0")
    np.testing.assert_allclose(shipped.predict(frame.iloc[scored["row"]]), scored["prediction"], rtol=1e-9)


def check_rule_4(frame, **settings):
    first, second = (select(frame, **settings, jobs=jobs) for jobs in (1, 3))
    assert first.to_dict() == second.to_dict()
    pd.testing.assert_frame_equal(first.trials, second.trials, check_exact=True)
    pd.testing.assert_frame_equal(first.predictions, second.predictions, check_exact=True)


def check_rule_5():
    frame = table().assign(same=1, serial=range(240))
    frame.loc[:4, "y"], frame.loc[9, "x0"] = np.nan, np.inf
    found = codes(select(frame, families=RIDGE))
    assert {"task_inferred", "rows_left_out", "infinite_cells", "columns_unused"} <= set(found)
    assert found["rows_left_out"].startswith("5 row")


@pytest.mark.parametrize("task", TASKS)
def test_test_rows_decide_nothing(task):
    check_rule_1(with_sides(messy(task, 150)), **ADAPTIVE[task], diagnose=True)


@pytest.mark.parametrize("task", TASKS)
def test_an_outer_fold_decides_nothing_about_its_model(task):
    check_rule_2(with_sides(messy(task, 180)), **ADAPTIVE[task])


@pytest.mark.parametrize("family", ["ridge", "lasso", "tree", "knn", "svm", "forest", "boosting", "mlp"])
def test_what_was_scored_is_what_ships(family):
    check_rule_3(with_sides(messy(rows=120)), families=[family], trials=1)


@pytest.mark.parametrize("task", TASKS)
def test_workers_change_nothing(task):
    check_rule_4(messy(task, 150), **ADAPTIVE[task], diagnose=True)


def test_nothing_is_dropped_in_silence():
    check_rule_5()


def test_a_candidate_costs_fifteen_fits():
    with open_session(plan_of(table(), families=RIDGE, jobs=1)) as session:
        nested_estimate(session, nested_search(session))
    assert session.evaluator.fits == 2 * 15


def test_rule_1_notices_scaling_on_all_rows(monkeypatch):
    workspace_of = fitgraph.search.session.workspace_of

    def centred(plan):
        workspace = workspace_of(plan)
        numbers = np.where(
            np.isnan(workspace.inputs.numbers), np.nanmean(workspace.inputs.numbers, 0), workspace.inputs.numbers
        )
        return replace(workspace, inputs=replace(workspace.inputs, numbers=numbers))

    monkeypatch.setattr(fitgraph.search.session, "workspace_of", centred)
    with pytest.raises(AssertionError):
        check_rule_1(with_sides(messy()), families=RIDGE)


def test_rule_2_notices_a_range_from_all_rows(monkeypatch):
    from fitgraph.search import budget

    measure = budget.measure_shape
    monkeypatch.setattr(budget, "measure_shape", lambda data, _, rows: measure(data, np.arange(len(data)), rows))
    with pytest.raises(AssertionError):
        check_rule_2(with_sides(messy()), families={"lasso": {"degree": 1}})


def test_rule_3_notices_a_refit_at_another_point(monkeypatch):
    member = Workspace.member
    monkeypatch.setattr(Workspace, "member", lambda self, job, point: member(self, job, (point + 1) % 3))
    with pytest.raises(AssertionError):
        check_rule_3(with_sides(table()), families=RIDGE)


def test_rule_4_notices_an_unseeded_sampler(monkeypatch):
    def at_random(search):
        return np.random.default_rng().choice(search.space.first(200)[20:])

    monkeypatch.setattr(FamilySearch, "_sample", at_random)
    with pytest.raises(AssertionError):
        check_rule_4(table(rows=60), families=["boosting"], trials=3)


def test_rule_5_notices_a_silent_drop(monkeypatch):
    monkeypatch.setattr(dataset, "_unused_columns", lambda *_: [])
    with pytest.raises(AssertionError):
        check_rule_5()
