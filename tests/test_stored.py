"""What earlier releases stored still opens. The samples in tests/stored are never rewritten."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import RIDGE, select, table
from test_ledger import problem_of

from fitgraph import InputError, ledger
from fitgraph.report.record import upgraded
from fitgraph.report.summary import summary_text
from fitgraph.saved_model import load_model
from fitgraph.settings import make_settings
from fitgraph.settings_file import read_settings_file


@pytest.fixture(params=["format-1.zip", "format-2.zip"])
def stored(tmp_path, request):
    shutil.unpack_archive(Path(__file__).parent / "stored" / request.param, tmp_path)
    return tmp_path


def test_a_model_predicts_what_it_did(stored):
    rows, expected = pd.read_csv(stored / "rows.csv"), pd.read_csv(stored / "expected.csv")
    expected = expected.astype({"prediction": str}) if "probability_0" in expected else expected
    with_todays_code = pickle.loads((stored / "out/model/model.pkl").read_bytes())
    for model in (load_model(stored / "out/model"), with_todays_code):
        pd.testing.assert_frame_equal(model.predict_table(rows), expected)


def test_a_ledger_keeps_its_test_rows(stored):
    problem = problem_of(pd.read_csv(stored / "rows.csv", dtype=str), seed=99)
    split, _ = ledger.Ledger.from_bytes((stored / "ledger.npz").read_bytes()).split(problem)
    np.testing.assert_array_equal(
        split.scored, pd.read_csv(stored / "out/predictions.csv").query("part == 'test'")["row"]
    )


def test_a_result_and_its_settings_open(stored):
    assert "Nested" in summary_text(json.loads((stored / "out/result.json").read_text()))
    assert make_settings(read_settings_file(stored / "out/settings.yaml")).target == "y"
    select(table(), families=RIDGE).save(stored / "out")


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
