"""Ordinary tables that break model-selection tools, and tables on which cross-validation lies."""

import json

import numpy as np
import pandas as pd
import pytest
from generated import LOGISTIC, RIDGE, codes, messy, nested, plan_of, select, table
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score

from fitgraph import InputError
from fitgraph.core.errors import SearchError

KNN = {"families": {"knn": {"neighbors": [1, 3, 9]}}, "metric": "accuracy", "test_size": 0}
XOR = pd.DataFrame({"a": [0, 0, 1, 1] * 100, "b": [0, 1, 0, 1] * 100, "y": [0, 1, 1, 0] * 100})


def saved(frame, folder):
    frame.to_csv(path := folder / "table.csv", index=False)
    return path


@pytest.mark.parametrize("rows", [1, 2])
@pytest.mark.parametrize("family", ["logistic", "tree", "knn", "svm", "boosting", "mlp"])
@pytest.mark.parametrize("others", [["a"], ["a", "b"]])
def test_a_class_with_one_or_two_rows(rows, family, others):
    frame = table(rows=60).assign(y=["rare"] * rows + (others * 60)[: 60 - rows])
    result = select(frame, families=[family], trials=1)
    assert "'rare'" in codes(result)["rare_class"] and "failed_trials" not in codes(result)
    assert np.isfinite(nested(result))
    assert result.model.predict_proba(frame).shape == (60, len(others) + 1)


def test_a_category_in_one_fold_or_first_at_prediction():
    frame = messy()
    frame.loc[0, "colour"] = "once"
    model = select(frame, families=RIDGE).model
    assert np.isfinite(model.predict(frame.assign(colour="new", town="elsewhere", note="unheard of"))).all()


@pytest.mark.parametrize("family", ["ridge", "knn", "boosting"])
def test_a_batch_predicts_as_within_the_full_table(family):
    frame = messy()
    model = select(frame, families=[family], trials=1).model
    whole = pd.Series(model.predict(frame))
    for batch in (frame[frame["colour"] == "red"], frame.iloc[[7]], frame.iloc[:, ::-1], frame.astype(object)):
        np.testing.assert_allclose(model.predict(batch), whole[batch.index])


def test_a_column_blank_in_all_training_rows_of_a_fold():
    frame = table().assign(fold=np.arange(240) % 5)
    frame["late"] = frame["x0"].where(frame["fold"] == 0)
    result = select(frame, families=RIDGE, fold_column="fold")
    assert "failed_trials" not in codes(result) and nested(result) < 0.7


@pytest.mark.parametrize("labels", [(False, True), ("no", "yes"), (1.0, 2.0), (0, 1), ("NA", "EU"), ("None", "some")])
@pytest.mark.parametrize("from_file", [False, True])
def test_predictions_are_in_the_users_own_labels(labels, from_file, tmp_path):
    frame = table("binary", noise=0.05).assign(y=lambda frame: np.array(labels)[frame["y"]])
    result = select(saved(frame, tmp_path) if from_file else frame, families=LOGISTIC)
    predicted = result.model.predict(frame).tolist()
    assert {(label, type(label)) for label in predicted} == {(label, type(label)) for label in labels}
    assert np.mean(frame["y"] == predicted) > 0.8 and len(result.predictions) == len(frame)
    assert f"probability_{labels[1]}" in result.predictions


def test_a_whole_number_target_with_many_values_is_a_quantity():
    assert (
        "regression" in codes(plan_of(table().assign(y=lambda f: (f["y"] * 10).round().astype(int))))["task_inferred"]
    )


def test_na_is_a_value_among_words_and_a_blank_among_numbers(tmp_path):
    frame = table().assign(region=["NA", "EU", "None"] * 80, size=["NA", "None", " ", "?", *np.arange(236) * 0.37])
    data = plan_of(saved(frame, tmp_path)).data
    assert (data.kinds["region"], data.kinds["size"]) == ("category", "number")
    assert len(np.unique(data.inputs.codes)) == 3 and np.isnan(data.inputs.numbers).sum() == 4
    assert "unreadable_cells" not in codes(data)


def test_codes_stay_text(tmp_path):
    frame = table().assign(zip=["00501", "501", "10001"] * 80, y=[1.5, 20.5, 300.5] * 80)
    model = select(saved(frame, tmp_path), families=RIDGE, known="zip").model
    np.testing.assert_allclose(model.predict(frame[:3]), [1.5, 20.5, 300.5], atol=0.2)


def test_a_whole_number_column_with_a_blank_only_at_prediction():
    frame = table().assign(rooms=np.arange(240) % 7)
    model = select(frame, families=RIDGE).model
    assert np.isfinite(model.predict(frame[:3].assign(rooms=pd.array([1, None, 3], dtype="Int64")))).all()


def test_odd_column_names_work_everywhere_and_show_as_typed(tmp_path):
    names = ['a: [b] #1 "c"', "$x^{ $ 5%", "<script>alert(1)</script>", "größe 面积"]
    frame = table().set_axis([*names, "=$y_{$"], axis=1)
    result = select(saved(frame, tmp_path), "=$y_{$", families=["boosting"], trials=1, diagnose=True)
    out = result.save(tmp_path / "out")
    assert list(json.loads((out / "result.json").read_text())["columns"])[:4] == names
    assert "<script>" not in (out / "report.html").read_text() + result._repr_html_()
    drawing = (out / "figures/importance.svg").read_text()
    assert "$x^{ $ 5%" in drawing and "größe 面积" in drawing


def test_two_columns_with_one_name_are_refused(tmp_path):
    frame = table().set_axis(["a", "b", "a", "c", "y"], axis=1)
    for data in (frame, saved(frame, tmp_path)):
        with pytest.raises(InputError, match="named 'a'"):
            select(data)


def test_blank_and_infinite_targets_and_inputs():
    frame = table()
    frame.loc[:2, "y"], frame.loc[5:6, "x0"] = [np.nan, np.inf, -np.inf], np.inf
    result = select(frame, families=RIDGE)
    assert codes(result)["rows_left_out"].startswith("3 ") and "infinite" in codes(result)["infinite_cells"]
    assert result.predictions["row"].tolist() == list(range(3, 240))
    assert np.isfinite(result.model.predict(frame)).all()


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        (table().assign(y=3.0), {}, "at least two"),
        (table(rows=5), {}, "at least 5 distinct rows"),
        (table().assign(g=[1, 2, 3, 4] * 60), {"group": "g"}, "at least 5 groups"),
    ],
)
def test_too_little_to_learn_from_is_refused(frame, settings, message):
    with pytest.raises(InputError, match=message):
        select(frame, **settings)


def test_a_shifted_copy_of_a_column_in_500000_single_precision_rows():
    random = np.random.default_rng(0)
    x = random.normal(size=500_000).astype(np.float32)
    frame = pd.DataFrame({"a": x, "b": x + np.float32(2), "y": 3 * x + random.normal(size=len(x)).astype(np.float32)})
    model = select(frame, families={"ridge": {"degree": 1, "lambda": 0}}).model
    at = model.predict(pd.DataFrame({"a": [0, 1, 0], "b": [2, 2, 3]}))
    np.testing.assert_allclose(at, [0, 1.5, 1.5], atol=0.01)


class Fragile(RegressorMixin, BaseEstimator):
    def __init__(self, mode="fine"):
        self.mode = mode

    def fit(self, x, y):
        if self.mode == "raises":
            raise ArithmeticError("it broke")
        self.mean_ = np.nan if self.mode == "nan" else np.mean(y)
        return self

    def predict(self, x):
        return np.full(len(x), self.mean_)


def test_a_failed_candidate_is_logged_and_never_chosen():
    result = select(
        table(), families={"mine": {"estimator": Fragile(), "mode": ["raises", "nan", "fine"]}}, diagnose=True
    )
    assert result.to_dict()["selected"]["params"] == {"mode": "fine"}
    assert codes(result)["failed_trials"].startswith("12 ") and result.trials["error"].notna().sum() == 12
    with pytest.raises(SearchError, match="it broke"):
        select(table(), families={"mine": {"estimator": Fragile("raises")}})


def test_leave_one_out_pools_r2_and_refuses_auc():
    result = select(table(rows=40), families=RIDGE, validation="loo", metric="r2", test_size=0, nested=False)
    assert result.to_dict()["inner_best"] == pytest.approx(
        r2_score(*result.predictions[["actual", "prediction"]].T.values)
    )
    with pytest.raises(InputError, match="kfold with repeats"):
        select(table("binary"), validation="loo", metric="roc_auc")


@pytest.mark.parametrize("how", ["saved index", "row number", "filtered row number"])
def test_a_row_number_is_not_used_to_predict(how, tmp_path):
    frame = table().assign(y=table(seed=5)["y"]).sort_values("y", ignore_index=True)
    if how != "saved index":
        frame["n"] = np.arange(1, 241) if how == "row number" else np.arange(240) * 3 // 2
    frame.to_csv(path := tmp_path / "sorted.csv", index=how == "saved index")
    assert nested(select(path, families=RIDGE, metric="r2")) < 0.05


def coin_flips(rows, columns, seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(rows, columns))).assign(y=random.permutation(rows) % 2)


def test_rows_exported_twice_stay_on_one_side():
    frames = [pd.concat([coin_flips(300, 5, seed)] * 2) for seed in range(4)]
    assert np.mean([nested(select(frame, **KNN)) for frame in frames]) == pytest.approx(0.5, abs=0.05)
    assert nested(select(frames[0], **KNN, duplicates="independent")) > 0.8


def test_visits_of_one_subject():
    def visits(seed):
        subjects = coin_flips(100, 8, seed).assign(subject_id=range(100)).loc[np.arange(100).repeat(6)]
        return subjects + np.pad(np.random.default_rng(seed).normal(0, 0.05, (600, 8)), [(0, 0), (0, 2)])

    for unused, group in (([], "subject_id"), ([], None), (["subject_id"], None)):
        scores = [nested(select(visits(seed).drop(columns=unused), **KNN, group=group)) for seed in range(4)]
        assert np.mean(scores) == pytest.approx(0.5, abs=0.07)


@pytest.mark.defaults
def test_50_of_5000_noise_columns_are_picked_inside_the_folds():
    search = {"families": {"logistic": {"degree": 1, "features": 50}}, "metric": "accuracy", "test_size": 0}
    assert np.mean([nested(select(coin_flips(100, 5000, seed), **search)) for seed in range(4)]) == pytest.approx(
        0.5, abs=0.08
    )


def test_random_bits_are_neither_better_nor_worse_than_chance():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (2000, 11))).rename(columns={10: "y"})
    result = select(frame, **KNN)
    assert nested(result) == pytest.approx(0.5, abs=0.04) and "copies" not in codes(result)


def test_xor_is_learned_by_a_network_and_by_degree_2_but_not_by_a_line():
    def accuracy(families):
        return select(XOR, families=families, trials=1).to_dict()["metrics"]["accuracy"]["nested"]["estimate"]

    assert accuracy({"logistic": {"degree": 2}}) == accuracy(["mlp"]) == 1
    assert accuracy({"logistic": {"degree": 1}}) < 0.6


def test_common_rows_are_not_copies():
    default_row = table("binary", 600)
    default_row.iloc[:200, :4] = 0.0
    for frame in (XOR, default_row):
        plan = plan_of(frame)
        assert "copies" not in codes(plan)
        assert {len(split.scored) for split in plan.final.splits} == {len(frame) * 4 // 25}


@pytest.mark.parametrize(
    ("task", "leaks"),
    [
        ("regression", {"tax": lambda f: f["y"] * 0.19}),
        ("regression", {"logged": lambda f: np.exp(f["y"])}),
        ("regression", {"part": lambda f: f["y"] - f["x2"] ** 2, "rest": lambda f: f["x2"] ** 2}),
        (
            "regression",
            {"part": lambda f: (f["y"] - f["x2"] ** 2).mask(f.index % 50 == 0), "rest": lambda f: f["x2"] ** 2},
        ),
        (
            "binary",
            {
                "end": lambda f: (pd.Timestamp("2020-01-01") + pd.to_timedelta(f.index, "D")).where(
                    f["y"] == 1, "1900-01-01"
                )
            },
        ),
        ("binary", {"note": lambda f: [f"case {n} closed as {'fraud' if y else 'fine'}" for n, y in f["y"].items()]}),
        ("binary", {"closed_on": lambda f: f["x2"].where(f["y"] == 1)}),
        ("binary", {"refund": lambda f: f["y"] * (1 + f["x2"].abs())}),
        ("multiclass", {"status": lambda f: f["y"].map({0: "lost", 1: "open", 2: "won"})}),
    ],
)
def test_a_column_that_gives_the_target_away_tops_the_summary(task, leaks):
    result = select(table(task).assign(**leaks), families=["tree"], trials=1, diagnose=True)
    first_line = repr(result).splitlines()[0]
    assert "[leak]" in first_line and all(repr(name) in first_line for name in leaks) and "'x0'" not in first_line


@pytest.mark.parametrize(
    ("name", "target"), [("breast_cancer", "diagnosis"), ("digits", "digit"), ("curve", "y"), ("sales", "units")]
)
def test_strong_honest_columns_are_no_leak(name, target):
    assert "leak" not in codes(plan_of(f"example:{name}", target))


def test_a_product_or_a_rounded_sum_is_a_leak():
    frame = table()[["x0", "x1", "x2"]].abs() * 20 + 1
    for made in (frame.assign(y=frame["x0"] * frame["x1"]), frame.assign(y=frame["x0"] - frame["x1"]).round(1)):
        assert codes(plan_of(made))["leak"].startswith("'x0', 'x1' together")


def test_labels_that_are_not_in_yet():
    frame = table("binary", 2000).assign(day=pd.date_range("2020-01-01", periods=2000))
    assert "late_labels" not in codes(plan_of(frame, time="day"))
    frame.loc[1850:, "y"] = 0
    assert "late_labels" in codes(plan_of(frame, time="day")) and "late_labels" in codes(plan_of(frame))
