"""What earlier releases stored still opens. The samples in tests/stored are never rewritten."""

import io
import json
import pickle
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from generated import RIDGE, messy, select, table
from hypothesis import given
from hypothesis import strategies as st
from processes import QUICK, Home
from sklearn.linear_model import Ridge
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeRegressor
from test_ledger import problem_of

from fitgraph import InputError
from fitgraph.families.registry import FAMILIES
from fitgraph.model import loader
from fitgraph.model.level_means import LevelMeans
from fitgraph.model.splits import Splits
from fitgraph.planning import ledger
from fitgraph.record.summary import upgraded
from fitgraph.report.summary import summary_text
from fitgraph.settings.definition import make_settings
from fitgraph.settings.file import read_settings_file
from fitgraph.shipping.saved_model import load_model


@pytest.fixture(params=["format-1.zip", "format-2.zip"])
def stored(tmp_path, request):
    shutil.unpack_archive(Path(__file__).parent / "stored" / request.param, tmp_path)
    (tmp_path / "out/.fitgraph.json").touch()  # it was written last, which unpacking forgets
    return tmp_path


def test_a_model_predicts_what_it_did(stored):
    rows, expected = pd.read_csv(stored / "rows.csv"), pd.read_csv(stored / "expected.csv")
    expected = expected.astype({"prediction": str}) if "probability_0" in expected else expected
    with_todays_code = load_model(stored / "out/model", with_todays_code=True)
    for model in (load_model(stored / "out/model"), with_todays_code, pickle.loads(pickle.dumps(with_todays_code))):
        pd.testing.assert_frame_equal(model.predict_table(rows), expected)


@pytest.fixture
def first_release(tmp_path):
    """A home that the first release made elsewhere, with a forest as champion, and two models of the user's own."""
    with tarfile.open(Path(__file__).parent / "stored/home-format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Home(tmp_path)


@pytest.mark.servers
def test_a_moved_home_of_the_first_release_predicts_compares_and_upgrades(first_release):
    home, expected = first_release, pd.read_csv(first_release.folder / "expected.csv")
    home.call("predict", "models:/nightly@champion", "rows.csv", "--out", "p.csv")
    pd.testing.assert_frame_equal(pd.read_csv(home.folder / "p.csv"), expected)
    home.call("upgrade", "out/model", "--out", "upgraded")
    upgraded_model = pickle.loads((home.folder / "upgraded/data/model.pkl").read_bytes())
    np.testing.assert_allclose(upgraded_model.predict(pd.read_csv(home.folder / "rows.csv")), expected["prediction"])

    record = home.run("rows.csv", "--target", "y", "--id", "key", "--name", "nightly", *QUICK)
    assert record["test"]["looks"] == 2 and "against 0.4045 on 80 rows" in record["champion"]["reason"]
    assert all(run.info.artifact_uri.startswith(home.path.as_uri()) for run in home.runs("nightly"))


@pytest.mark.parametrize(
    ("name", "opens"),
    [("own-code", False), ("own-trees", sklearn.__version__.startswith("1.9."))],
)
@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_a_users_estimator_opens_where_it_can_and_is_refused_where_not(first_release, name, opens):
    folder = first_release.folder
    if opens:
        predictions = load_model(folder / name).predict_table(pd.read_csv(folder / "rows.csv"))
        pd.testing.assert_frame_equal(predictions, pd.read_csv(folder / name / "expected.csv"))
    else:
        with pytest.raises(InputError, match=r"with Python 3\.11|requirements\.txt"):
            load_model(folder / name)


def test_compiled_code_is_never_run_by_another_python(tmp_path, monkeypatch):
    class Mine(Ridge):
        def predict(self, X):
            return super().predict(X)

    result = select(table(), families={"mine": {"estimator": Mine()}})
    result.save(tmp_path / "here")
    np.testing.assert_array_equal(load_model(tmp_path / "here").predict(table()), result.model.predict(table()))
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(loader, "python_version", lambda: "3.9")
        result.save(tmp_path / "there")
    for opening in (load_model, lambda folder: pickle.loads((folder / "model/model.pkl").read_bytes())):
        with pytest.raises(InputError, match=r"load it with Python 3\.9"):
            opening(tmp_path / "there")


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_a_built_in_model_is_pickled_as_plain_arrays(task):
    modules = set()

    class Lister(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module.split(".")[0])
            return super().find_class(module, name)

    frame = messy(task, 300)
    for family in FAMILIES.values():
        if family.by_default and (family.regression if task == "regression" else family.classification):
            model = select(frame, families=[family.name], trials=1, nested=False, validation="holdout").model
            opened = Lister(io.BytesIO(pickle.dumps(model))).load()
            pd.testing.assert_frame_equal(opened.predict_table(frame), model.predict_table(frame), check_exact=True)
    assert "fitgraph" in modules and modules - sys.stdlib_module_names == {"fitgraph", "numpy"}


@given(seed=st.integers(0, 99), classes=st.sampled_from([0, 3]))
def test_plain_trees_and_level_means_equal_scikit_learns(seed, classes):
    random = np.random.default_rng(seed)
    codes, new = random.integers(0, 12, (60, 2)), random.integers(-1, 14, (40, 2))
    y = np.arange(60) % 3 if classes else random.normal(size=60)
    encoder = TargetEncoder(target_type="multiclass" if classes else "continuous").fit(codes, y)
    np.testing.assert_array_equal(LevelMeans.of(encoder).transform(new), encoder.transform(new))
    tree = DecisionTreeRegressor(min_samples_leaf=1 + seed % 40).fit(codes, y).tree_
    splits, halves = Splits.of(tree.children_left, tree.children_right, tree.feature, tree.threshold), new / 2
    np.testing.assert_array_equal(splits.apply(halves), tree.apply(halves.astype(np.float32)))


def test_a_ledger_keeps_its_test_rows(stored):
    problem = problem_of(pd.read_csv(stored / "rows.csv", dtype=str), seed=99)
    split, _ = ledger.Ledger.from_bytes((stored / "ledger.npz").read_bytes()).split(problem)
    np.testing.assert_array_equal(
        split.scored, pd.read_csv(stored / "out/predictions.csv").query("part == 'test'")["row"]
    )


def test_a_result_and_its_settings_open(stored):
    assert "Nested" in summary_text(json.loads((stored / "out/result.json").read_text()))
    assert make_settings(read_settings_file(stored / "out/settings.yaml")).target == "y"
    earlier = (stored / "out/settings.yaml").read_text()
    select(table(), families=RIDGE).save(stored / "out")
    assert (stored / "out/settings.earlier.yaml").read_text() == earlier


def test_an_upgraded_result_keeps_all_that_it_held(stored):
    old = json.loads((stored / "out/result.json").read_text())
    new = upgraded(old)
    assert new.keys() == select(table(), families=RIDGE).to_dict().keys()
    assert all(new[key] == old[key] for key in old.keys() - {"format", "leaderboard"})
    assert all(before.items() <= after.items() for before, after in zip(old["leaderboard"], new["leaderboard"]))


def test_a_newer_format_is_refused(stored, monkeypatch):
    for name in ("model/fitgraph.json", ".fitgraph.json"):
        path = stored / "out" / name
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    old = ledger.Ledger.from_bytes((stored / "ledger.npz").read_bytes())
    with monkeypatch.context() as later:
        later.setattr(ledger, "FORMAT", 99)
        newer = old.to_bytes()
    for opening in (
        lambda: load_model(stored / "out/model"),
        lambda: select(table(), families=RIDGE).save(stored / "out"),
        lambda: ledger.Ledger.from_bytes(newer),
    ):
        with pytest.raises(InputError, match="newer fitgraph"):
            opening()
