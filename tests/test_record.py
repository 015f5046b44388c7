"""A result is plain data: it is pickled without its table, and loads from its folder as it was."""

import doctest
import inspect
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import LOGISTIC, RIDGE, codes, messy, select, table
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fitgraph
from fitgraph import InputError
from fitgraph.families.registry import FAMILIES
from fitgraph.flows.cli import execute
from fitgraph.scoring.metrics import METRICS

TREE = {"tree": {"depth": [1, 3], "lambda": [0, 0.01], "min_leaf": 5}}
RUNS = {
    "one input": lambda: select(table()[["x0", "y"]], families=RIDGE | TREE, average=True, diagnose=True),
    "guarded labels and long keys": lambda: select(
        table("multiclass")[["x0", "x1", "y"]].assign(
            y=lambda frame: frame["y"].map({0: "=a", 1: "NA ", 2: "007"}), key=np.arange(240) + 2**60
        ),
        id="key",
        families=LOGISTIC,
    ),
    "true and false in time": lambda: select(
        table("binary").assign(y=lambda frame: frame["y"] > 0, t=np.arange(240) + 0.5), time="t", families=LOGISTIC
    ),
}


@pytest.mark.parametrize("run", RUNS)
def test_a_loaded_result_has_the_same_summary_tables_and_figures(run, tmp_path):
    result = RUNS[run]()
    result.save(tmp_path)
    shutil.rmtree(tmp_path / "figures")  # they are drawn again, not read
    loaded = fitgraph.load(tmp_path)
    assert loaded.to_dict() == result.to_dict() and repr(loaded) == repr(result)
    assert (loaded.nested, loaded.test, loaded.findings) == (result.nested, result.test, result.findings)
    for name in ("trials", "predictions", "leaderboard"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name), check_exact=True)
    assert list(loaded.figures) == list(result.figures) and len(loaded.figures) > 3
    assert [n for n in result.figures if loaded.figures.image(n, "svg") != result.figures.image(n, "svg")] == []
    rows = table().assign(t=300.0)
    pd.testing.assert_frame_equal(loaded.model.predict_table(rows), result.model.predict_table(rows))


@pytest.mark.filterwarnings("error")
def test_the_predictions_of_many_classes_are_gathered_without_a_warning():
    frame = table(rows=1200).assign(y=[f"class {n % 120}" for n in range(1200)])
    result = select(frame, task="multiclass", families={"knn": {"neighbors": 3}})
    assert result.predictions.filter(like="probability_").shape == (1200, 120)


def test_dates_as_classes_are_saved_and_loaded(tmp_path):
    frame = table("binary").assign(y=lambda frame: pd.to_datetime(frame["y"], unit="D"))
    result = select(frame, task="binary", families=LOGISTIC)
    pd.testing.assert_frame_equal(fitgraph.load(result.save(tmp_path)).predictions, result.predictions)


def test_an_estimator_that_refuses_the_pictures_grid_costs_only_that_picture():
    frame = table().assign(a=np.arange(240) % 4)[["a", "y"]]
    result = select(
        frame, families={"own": {"estimator": make_pipeline(OneHotEncoder(), Ridge()), "ridge__alpha": [1, 9]}}
    )
    assert "unknown categories" in codes(result)["skipped"] and "fit" not in result.figures


def test_a_commands_folder_is_saved_again_with_its_mlflow_model(used_home, tmp_path):
    folder = shutil.copytree(used_home.folder / "out", tmp_path / "out")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    pickle.loads(pickle.dumps(fitgraph.load(folder))).save(folder)
    assert folder / "model/MLmodel" in before
    changed = {path.name for path, content in before.items() if path.read_bytes() != content}
    assert changed == {"studies.log", ".fitgraph.json"}  # Optuna's journal holds the time of its writing


def test_a_pickled_result_holds_no_copy_of_the_table():
    frame = table(rows=3000, columns=40)
    result = select(frame, families={"ridge": {"degree": 1}}, diagnose=True)
    pickled = pickle.dumps(result)
    assert len(pickled) < frame.memory_usage().sum() / 3
    assert not any(cell.tobytes() in pickled for cell in frame.drop(columns="y").to_numpy()[:3].ravel()[::7])
    assert pickle.loads(pickled).figures["ridge_lambda"].axes


def test_a_result_shows_its_public_parts_alone():
    result = select(table(), families=RIDGE | TREE, test_size=0)
    assert {name for name in dir(result) if not name.startswith("_")} == {
        "model", "nested", "test", "findings", "leaderboard", "trials", "studies", "predictions", "figures", "to_dict",
        "save", "slices", "worst_rows", "importance", "coefficients",
    }  # fmt: skip
    assert vars(result.nested) == result.to_dict()["nested"] and result.test is None
    assert result.leaderboard["family"].tolist() == ["ridge", "tree"]
    result.to_dict()["nested"]["estimate"] = -1
    assert result.nested.estimate > 0


def test_a_folder_of_the_first_release_opens_with_all_that_it_holds(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored/folder-format-1.tar.xz", tmp_path, filter="data")
    old, loaded = tmp_path / "out", fitgraph.load(tmp_path / "out")
    loaded.save(new := tmp_path / "again")
    for name in ("trials.csv", "predictions.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(new / name), pd.read_csv(old / name), check_like=True)
    assert set(loaded.predictions["actual"]) == set(loaded.model.classes_) == {"=leaves", "stays"}
    images = sorted(old.glob("figures/*.png"))
    assert len(images) == len(loaded.figures) > 5 and all(loaded.figures[path.stem].axes for path in images)
    assert all(fitgraph.load(new).figures.image(path.stem, "png") == path.read_bytes() for path in images)
    assert "We modelled y" in (new / "report.html").read_text(encoding="utf-8")


def test_a_damaged_folder_is_named_and_a_lost_model_leaves_the_rest(tmp_path):
    result = select(messy(), families=RIDGE)
    with pytest.raises(InputError, match=r"holds no result\.json"):
        fitgraph.load(tmp_path)
    result.save(tmp_path)
    shutil.rmtree(tmp_path / "model")
    loaded = fitgraph.load(tmp_path)
    assert loaded.nested == result.nested
    with pytest.raises(InputError, match="had no model"):
        loaded.model.predict(messy())
    (tmp_path / "fitgraph-record/predictions.parquet").write_text("cut short")
    with pytest.raises(InputError, match="damaged"):
        fitgraph.load(tmp_path)
    (tmp_path / "fitgraph-record/record.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="newer fitgraph"):
        fitgraph.load(tmp_path)


@pytest.mark.parametrize("name", [name for name in dir(fitgraph) if name not in ("__version__", "publish")])
def test_the_example_of_each_public_name_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(getattr(fitgraph, name)), {}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed


def test_help_names_every_setting_metric_and_family(capsys):
    keywords = inspect.signature(fitgraph.select).parameters
    assert keywords.keys() == fitgraph.Settings.model_fields.keys() - {"schedule"}
    assert all(f"\n{name} : " in fitgraph.select.__doc__ for name in keywords)
    assert inspect.signature(fitgraph.ModelSelector).parameters["folds"].default == 5
    with pytest.raises(SystemExit):
        execute(["run", "--help"])
    words = set(capsys.readouterr().out.replace(",", " ").replace(".", " ").split())
    assert words >= {*METRICS, *FAMILIES} and all(name == family.name for name, family in FAMILIES.items())


def test_select_and_save_import_neither_mlflow_nor_prefect(tmp_path):
    code = (
        "import sys; from fitgraph import *; "
        "load(select('example:diabetes', 'progression', families={'ridge': {'degree': 1}}, diagnose=False).save('a')); "
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "sklearn" in loaded and not {"mlflow", "prefect"} & set(loaded)
