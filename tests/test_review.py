"""Fitting graphs as numbers, the diagnosis, and the files of a result."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from generated import RIDGE, codes, nested, select, table

from benchmarks import coverage
from benchmarks.simulated import KINDS
from benchmarks.verdicts import TROUBLES, diagnosed
from fitgraph import InputError
from fitgraph.settings.file import parse_yaml


@pytest.mark.defaults
def test_with_default_settings_a_noisy_sine_shows_the_textbook_u():
    random = np.random.default_rng(3)
    x = random.uniform(0, 1, 80)
    result = select(pd.DataFrame({"x": x, "y": np.sin(2 * np.pi * x) + random.normal(0, 0.3, 80)}), jobs=2)
    graph = result.figures.chart("ridge_degree").table.set_index("value")
    train, validation = (graph.get(f"{part}_least_lambda", graph[part]) for part in ("train", "validation"))
    assert train.is_monotonic_decreasing and 3 <= validation.idxmin() <= 9
    assert min(validation.iloc[0], validation.iloc[-1]) > 1.25 * validation.min()


def test_a_graph_holds_the_others_at_the_best_and_its_band_comes_from_rows():
    result = select(
        table(),
        families={"tree": {"depth": [1, 3, 6], "min_leaf": [1, 9], "lambda": [0, 0.01]}},
        nested=False,
        metric="mse",
    )
    best, trials = result.to_dict()["selected"]["params"], result.trials
    for setting in best:
        held = trials[np.all([trials[name] == value for name, value in best.items() if name != setting], axis=0)]
        graph = result.figures.chart(f"tree_{setting}").table
        assert graph["validation"].tolist() == held.sort_values(setting)["validation"].tolist()
    losses = result.predictions.query("part != 'test'").eval("(actual - prediction) ** 2")
    assert graph.set_index("value")["standard_error"][best["lambda"]] == pytest.approx(losses.sem())
    assert result.figures.chart("tree_map").table.shape == (2, 4)


def test_graphs_cover_the_whole_range_even_where_the_search_did_not():
    result = select(table(), families={"boosting": {"leaves": [2, 4, 8, 16], "lambda": [0, 1, 10]}}, trials=1)
    assert result.to_dict()["trials"] == 6
    assert [len(result.figures.chart(f"boosting_{name}").table) for name in ("leaves", "lambda")] == [4, 3]


@pytest.mark.parametrize("name", TROUBLES)
@pytest.mark.defaults
def test_the_verdict_names_a_known_trouble_and_the_advice_helps(name):
    right, helped = np.array([diagnosed(name, seed) for seed in range(3)], dtype=float).T
    assert right.sum() >= 2
    if TROUBLES[name][0] in ("high_bias", "high_variance"):
        assert (helped == 1).sum() >= 2  # NaN stands for no advice that can be followed
    else:
        assert (helped == 0).sum() <= 1


def test_advice_is_ready_to_paste_and_says_what_will_not_help():
    frame = table(rows=2000, noise=0.2)
    diagnosis = select(frame, families={"ridge": {"degree": 1}}, diagnose=True).to_dict()["diagnosis"]
    first = diagnosis["advice"][0]
    assert first["code"] == "higher_degree" and "more_rows" in [entry["code"] for entry in diagnosis["will_not_help"]]
    assert nested(select(frame, **parse_yaml(first["message"].split("Paste: ")[1], "advice"))) < 0.25


@pytest.mark.parametrize("name", ["weak classes", "grouped (50 × 10)", "wide, dense (100 × 80)"])
@pytest.mark.defaults
def test_intervals_hold_the_true_error_where_the_usual_one_does_not(name):
    ours, usual, on_test, _ = np.array([coverage.once(name, seed) for seed in range(40)])[:, :, 0].mean(axis=0)
    assert min(ours, on_test) >= 0.85 and usual < ours and name in KINDS


def test_the_leaderboard_calls_ties_ties():
    families = {"ridge": {"degree": 2}, "elastic_net": {"degree": 2}, "tree": {"depth": 1}}
    board = {row["family"]: row for row in select(table(rows=400), families=families).to_dict()["leaderboard"]}
    assert not board["tree"]["tie"] and board["tree"]["behind"] > 0.3 and board["tree"]["chosen"] == 0
    assert board["elastic_net"]["tie"] and sum(row["chosen"] for row in board.values()) == 5


def test_drift_is_a_finding():
    frame = table(rows=2000).assign(t=np.arange(2000) + 0.5)
    assert "drift" not in codes(select(frame, time="t", families=RIDGE))
    assert "drift" in codes(
        select(frame.assign(y=frame["y"].mask(frame["t"] > 1350, -frame["y"])), time="t", families=RIDGE)
    )


def test_save_writes_every_file_and_replaces_only_its_own(tmp_path):
    frame = table("binary").assign(name=[f"=HYPERLINK({n})" for n in range(240)])
    first = select(frame, id="name", families=["logistic", "tree"], trials=1, diagnose=True)
    first.save(tmp_path)
    assert json.loads((tmp_path / "result.json").read_text()) == first.to_dict()
    assert pd.read_csv(tmp_path / "predictions.csv")["id"].str.startswith("'=").all()
    assert all(
        (tmp_path / f"figures/{name}.{form}").stat().st_size for name in first.figures for form in ("png", "svg", "csv")
    )
    assert (
        pickle.loads((tmp_path / "model/model.pkl").read_bytes()).predict(frame) == first.model.predict(frame)
    ).all()
    assert pickle.loads(pickle.dumps(first)).to_dict() == first.to_dict()

    (tmp_path / "figures/mine.png").write_text("mine")
    select(frame, families=["knn"]).save(tmp_path)
    assert (tmp_path / "figures/mine.png").read_text() == "mine" and not list(tmp_path.glob("figures/tree*"))
    (other := tmp_path / "other").mkdir()
    (other / "report.html").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        first.save(other)
    assert [path.read_text() for path in other.iterdir()] == ["mine"]


@pytest.mark.defaults
def test_a_boosted_search_on_threads_prints_nothing(capfd):
    select(table(rows=300, noise=0.1), families={"boosting": {"leaves": [32, 64, 128]}}, jobs=3, diagnose=True)
    assert capfd.readouterr() == ("", "")


def test_review_charts_count_each_row_once_and_by_its_weight():
    frame = table("binary", 600, noise=2).assign(w=lambda frame: 1 + 8 * frame["y"])
    figures = select(frame, families={"logistic": {"degree": 1}}, weight="w", repeats=2).figures
    assert figures.chart("confusion_matrix").table.filter(like="predicted").to_numpy().sum() == pytest.approx(
        480, abs=2
    )
    fullest = figures.chart("calibration").table.sort_values("cases").iloc[-1]
    assert fullest["observed"] == pytest.approx(fullest["probability"], abs=0.05)
