"""After a run: comparing it with another, and checking its model on new rows."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import LOGISTIC, RIDGE, codes, linear, messy, select, table
from sklearn import metrics

import fitgraph
from benchmarks import after
from fitgraph import InputError
from fitgraph.flows.cli import execute


def draw(kind, rows, seed=0):
    return kind(np.random.default_rng(seed), rows)


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
@pytest.mark.defaults
def test_compare_finds_the_better_run_and_says_what_differs(task, tmp_path, capsys):
    frame = table(task, 500)
    frame = frame if task == "regression" else frame.assign(y=np.array(["zero", "one", "two"])[frame["y"]])
    a, b = (select(frame, families=linear(task), score_test=False, drop=drop) for drop in (["x1"], []))
    found = fitgraph.compare(a, b).to_dict()
    assert found["better"] == "b" and found["low"] < found["difference"] < found["high"] < 0
    assert found["difference"] == pytest.approx(b.nested.estimate - a.nested.estimate)
    assert found["settings"] == {"drop": {"a": ["x1"], "b": []}} and list(found["columns"]) == ["x1"]
    assert fitgraph.compare(b, a).better == "a" and fitgraph.compare(a, a).better is None
    assert execute(["compare", str(a.save(tmp_path / "a")), str(b.save(tmp_path / "b"))]) == 0
    assert capsys.readouterr().out.strip().endswith(repr(fitgraph.compare(a, b)))
    other = "r2" if task == "regression" else "roc_auc"
    scores = [one.to_dict()["metrics"][other]["nested"]["estimate"] for one in (a, b)]
    assert fitgraph.compare(a, b, metric=other).difference == pytest.approx(scores[1] - scores[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "differ in seed"),
        ({"folds": 4}, "5 and 4 outer folds"),
        ({"nested": False}, "B has no nested predictions"),
        ({"target": "x0"}, "predict 'y' and 'x0'"),
        ({"weight": "w"}, "weight the rows differently"),
        ({"group": "shop"}, "unseen values of shop"),
        ({"data": table(seed=1)}, "other rows"),
    ],
)
def test_runs_that_cannot_be_paired_are_refused_with_the_cause(change, message):
    frame = table().assign(w=np.linspace(1, 2, 240), shop=np.arange(240) % 30)
    first, second = (select(**{"data": frame, "families": RIDGE} | own) for own in ({}, change))
    with pytest.raises(InputError, match=message):
        fitgraph.compare(first, second)


@pytest.mark.parametrize("kind", [after.plain, after.grouped])
@pytest.mark.defaults
def test_compare_seldom_parts_equal_runs_and_finds_a_gap_of_a_twentieth(kind):
    assert sum(after.equals_differ(kind, 600, "linear", 0.3 * (seed % 2), seed) for seed in range(14)) <= 2
    assert all(after.gap_is_found(kind, 2000, "linear", seed) for seed in range(3))


def test_a_comparison_counts_a_subject_once_however_many_rows_it_has():
    frame = table(rows=100).assign(shop=range(100))
    widths = []
    for rows in (frame, frame.loc[frame.index.repeat(9)]):
        runs = (
            select(rows, group="shop", families={"ridge": {"degree": 1}}, test_size=0, drop=d) for d in ("x1", "x2")
        )
        found = fitgraph.compare(*runs)
        widths.append(found.high - found.low)
    assert widths[1] == pytest.approx(widths[0], rel=0.25)


def test_reserved_test_rows_are_neither_scored_nor_trained_on():
    frame = draw(after.in_time, 400)
    reserved, scored = (select(frame, time="day", families=RIDGE, score_test=score) for score in (False, True))
    assert reserved.test is None and reserved.nested == scored.nested and reserved._record.held_out is None
    assert set(reserved.predictions["part"]) == {"development"} and reserved.to_dict()["refit"] == "development"
    assert "80 rows stay reserved" in repr(reserved)


def test_evaluate_scores_as_scikit_learn_does_with_weights_and_the_users_labels():
    frame = draw(after.two_classes, 1600).assign(w=np.linspace(1, 3, 1600))
    frame["y"] = frame["y"].map({0: "No", 1: "Yes"})
    result, new = select(frame[:800], weight="w", families=LOGISTIC), frame[800:]
    found = fitgraph.evaluate(result.model, new.assign(y=new["y"].str.upper())).to_dict()
    expected = metrics.log_loss(new["y"], result.model.predict_proba(new), sample_weight=new["w"])
    assert found["low"] < found["estimate"] == pytest.approx(expected) and found["promised"] == vars(result.nested)
    assert found["as_promised"] is True and not found["findings"]
    for spoiled, message in ((new.drop(columns="w"), "weights 'w'"), (new.assign(y="maybe"), "knows only")):
        with pytest.raises(InputError, match=message):
            fitgraph.evaluate(result, spoiled)


def test_rows_that_the_model_was_trained_on_do_not_flatter_it(tmp_path):
    frame = messy(rows=600)
    result = select(frame[:400], families={"tree": {"depth": 12}}, test_size=0)
    frame.to_csv(tmp_path / "grown.csv", index=False)
    found = fitgraph.evaluate(result, tmp_path / "grown.csv")
    assert found.estimate == pytest.approx(fitgraph.evaluate(result, frame[400:]).estimate)
    assert codes(found)["rows_not_new"].startswith("400 row")
    with pytest.raises(InputError, match="trained on all"):
        fitgraph.evaluate(result, frame[:50])


def test_new_rows_that_equal_old_ones_by_chance_are_all_scored():
    frame = table("binary", 3000)[["x0", "x1", "y"]].round()
    assert fitgraph.evaluate(select(frame[:1000], families=LOGISTIC), frame[1000:]).to_dict()["rows"] == 2000


def test_the_command_exits_with_3_for_a_broken_promise_and_names_the_column(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old, new = after.old_and_new(after.plain, 0, 600, 200)
    select(old, families=RIDGE).save("run")
    new.to_csv("new.csv", index=False)
    new.assign(a=41 * new["a"]).to_csv("scaled.csv", index=False)
    assert execute(["evaluate", "run/model", "new.csv"]) == 0 and "As promised" in capsys.readouterr().out
    assert execute(["evaluate", "run", "scaled.csv", "--out", "run"]) == 3
    assert "'a' is unlike the training rows" in capsys.readouterr().out
    assert json.loads(Path("run/evaluation.json").read_text())["moved"] == ["a"]
    assert len(pd.read_csv("run/evaluation.csv")) == 200 and len(fitgraph.load("run").predictions) == 600


def test_one_wild_prediction_does_not_excuse_itself_by_widening_the_interval():
    old, new = after.old_and_new(after.plain, 0, 600, 200)
    spoiled = new.assign(y=new["y"].mask(new.index == 700, 500))
    assert fitgraph.evaluate(select(old, families=RIDGE), spoiled).as_promised is False


def test_a_model_of_the_first_release_is_evaluated_from_its_folder(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored/folder-format-1.tar.xz", tmp_path, filter="data")
    old = fitgraph.load(tmp_path / "out")
    new = draw(after.coin_flips, 100).assign(y=["stays", "=leaves"] * 50)
    found = fitgraph.evaluate(tmp_path / "out/model", new)
    assert found.estimate == pytest.approx(metrics.log_loss(new["y"], old.model.predict_proba(new)))
    assert found.promised == old.nested
    assert fitgraph.compare(old, old).difference == 0


@pytest.mark.parametrize(
    ("change", "rows", "status", "said"),
    [
        (lambda new: new, 200, 0, None),
        (lambda new: new.assign(b=41 * new["b"]), 200, 0, "'b' is unlike"),
        (lambda new: new.assign(b=new["b"] / 41), 200, 0, "'b' is unlike"),
        (lambda new: new.assign(b=400), 1, 0, "'b' is unlike"),
        (lambda new: new.assign(town="town 1"), 200, 0, "'town 1' in 100%"),
        (lambda new: new.assign(b=np.nan), 99, 0, "blank in 100%"),
        (lambda new: new.assign(b=np.nan), 100, 2, "needs 'b'"),
        (lambda new: new.assign(town=None), 100, 2, "needs 'town'"),
    ],
)
def test_predict_notices_rows_unlike_its_training_rows(change, rows, status, said, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old, new = after.old_and_new(after.plain, 0, 600, rows)
    model = (result := select(old, families=RIDGE)).model
    result._save_model(Path("model"))
    change(new).to_csv("new.csv", index=False)
    assert execute(["predict", "model", "new.csv", "--out", "p.csv", "--interval", "0.8"]) == status
    notes = capsys.readouterr().err
    assert said in notes if said else not notes
    if not status:
        np.testing.assert_allclose(pd.read_csv("p.csv")[["low", "high"]], model.predict_interval(change(new), 0.8))


def test_comparing_two_folders_does_not_wait_for_scikit_learn(tmp_path):
    select(table(), families=RIDGE).save(tmp_path)
    code = "import sys; from fitgraph.flows.cli import execute; execute(['compare', '.', '.']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "alike." in printed and not {"sklearn", "scipy.stats", "matplotlib", "mlflow"} & set(printed)


@pytest.mark.parametrize("metric", ["f1", "precision", "mcc", "roc_auc"])
def test_a_batch_without_a_positive_row_breaks_no_promise(metric):
    old, new = after.old_and_new(after.two_classes, 0, 600, 100)
    found = fitgraph.evaluate(select(old, metric=metric, families=LOGISTIC), new.query("y == 0"))
    assert found.as_promised and found.to_dict()["metric"] == "log_loss" and "metric_replaced" in codes(found)


def test_a_forecasts_wide_interval_does_not_excuse_a_month_that_is_far_worse_than_any_fold():
    old, new = after.old_and_new(after.random_walk, 1, 700, 30)
    result = after.run(after.random_walk, old, "linear")
    error = 2.3 * max(*result.to_dict()["outer_scores"], result.test.estimate)
    spoiled = new.assign(y=result.model.predict(new) + error + np.random.default_rng(0).normal(size=30))
    found = fitgraph.evaluate(result, spoiled)
    assert found.estimate < result.nested.high and found.as_promised is False


def test_evaluate_leaves_reserved_test_rows_alone_or_says_that_it_used_them():
    frame = table(rows=500)
    result = select(frame[:400], families=RIDGE, score_test=False)
    assert fitgraph.evaluate(result, frame).to_dict()["rows"] == 100
    assert "had reserved" in codes(fitgraph.evaluate(result, frame[:400]))["rows_not_new"]
    assert fitgraph.evaluate(result, frame[-1:]).low is None


def test_a_stored_folder_keeps_its_ranges_its_promise_and_its_pairing(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored/folder-format-2.tar.xz", tmp_path, filter="data")
    old, new = fitgraph.load(tmp_path / "out"), pd.read_csv(tmp_path / "new.csv")
    np.testing.assert_allclose(old.model.predict_interval(new), new[["low", "high"]])
    found = fitgraph.evaluate(old.model, new.assign(a=new["a"] + 50))
    assert found.promised == old.nested and found.as_promised is False and found.to_dict()["moved"] == ["a"]
    assert "rows_not_new" in codes(fitgraph.evaluate(old.model, new))
    assert fitgraph.compare(old, old).difference == 0 and len(old.slices) and all(old.figures.values())
