"""The command and the flow, with Prefect's ephemeral server and MLflow on SQLite."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time

import numpy as np
import ordinary
import pandas as pd
import pytest
from generated import select, table
from processes import QUICK, Home, free_port, same_numbers, wait_until

from fitgraph.flows.cli import execute
from fitgraph.shipping.saved_model import load_model

NAME = "it's a name"
STEPS = [
    "read", "split", "check the champion", "nested search", "nested estimate", "final choice and refit", "test, once",
    "review", "diagnose", "publish",
]  # fmt: skip


def record(home):
    return json.loads((home.folder / "out/result.json").read_text())


def test_a_line_for_each_step_and_the_summary_are_all_that_is_printed(used_home):
    labels = [line[:12].strip() for line in used_home.output.stdout.splitlines()]
    assert {"Verdict", "Choice", "Inner best", "Nested", "Test", "Baseline", "Report", "MLflow"} <= set(labels)
    assert [line.split(" ", 1)[1] for line in used_home.output.stderr.splitlines()] == STEPS
    assert not used_home.processes() and used_home.path.stat().st_mode & 0o077 == 0
    assert {path.name for path in used_home.folder.iterdir()} <= {
        "t.csv",
        "out",
        "home",
        ".cache",
        ".config",
        ".temporary",
    }


def test_the_command_and_select_give_the_same_numbers(used_home):
    result = select(used_home.folder / "t.csv", id="key", families=["logistic", "boosting"], trials=2, diagnose=True)
    assert same_numbers(result.to_dict(), record(used_home))
    rows = pd.read_csv(used_home.folder / "t.csv")
    np.testing.assert_array_equal(
        load_model(used_home.folder / "out/model").predict_proba(rows), result.model.predict_proba(rows)
    )


def test_mlflow_has_the_run_and_every_trial(used_home):
    (run,), trials, result = used_home.runs(NAME), used_home.runs(f"{NAME}/trials"), record(used_home)
    assert (run.info.run_id, run.info.status) == (result["run_id"], "FINISHED")
    assert run.data.metrics["nested_estimate"] == result["nested"]["estimate"] and run.data.params["trials"] == "2"
    assert run.data.tags["fitgraph.fingerprint"] == result["fingerprint"] and "version.scikit-learn" in run.data.tags
    assert run.data.tags["mlflow.note.content"].startswith("**Nested")
    logged = {
        file.path for folder in (None, "figures") for file in used_home.client.list_artifacts(run.info.run_id, folder)
    }
    assert {
        "report.html",
        "trials.csv",
        "figures/logistic_lambda.png",
        "figures/boosting_rounds.svg",
    } <= logged
    assert len(list(used_home.path.rglob("model.pkl"))) == 1

    assert len(trials) == result["trials"] == 24 and {trial.data.tags["fitgraph.run_id"] for trial in trials} == {
        run.info.run_id
    }
    first = next(trial for trial in trials if trial.info.run_name == "logistic final/0")
    path = sorted(used_home.client.get_metric_history(first.info.run_id, "validation"), key=lambda metric: metric.step)
    scored = pd.read_csv(used_home.folder / "out/trials.csv").query("study == 'final' and trial == 0")
    np.testing.assert_allclose([metric.value for metric in path], scored["validation"])


def test_mlflow_describes_the_model_its_data_and_its_trials(used_home):
    (run,), result, client = used_home.runs(NAME), record(used_home), used_home.client
    assert run.info.run_name == f"t: {result['selected']['family']}"
    model = client.get_logged_model(run.outputs.model_outputs[0].model_id)
    scores = {metric.key: (metric.value, metric.dataset_name) for metric in model.metrics}
    assert scores["nested_estimate"] == (result["nested"]["estimate"], "t")
    assert model.params["selected_family"] == result["selected"]["family"]
    columns = json.loads(run.inputs.dataset_inputs[0].dataset.schema)["mlflow_colspec"]
    assert {"x0": "double", "colour": "string"}.items() <= {c["name"]: c["type"] for c in columns}.items()
    assert client.get_model_version(NAME, 1).description.startswith("This is the champion: there was none before.")

    trials = used_home.runs(f"{NAME}/trials")
    assert {trial.data.params["study"] for trial in trials} == {"final", *(f"fold{n}" for n in range(5))}
    for trial in trials:
        assert trial.info.end_time - trial.info.start_time == round(1000 * trial.data.metrics["seconds"])
        assert f"runs/{run.info.run_id}" in trial.data.tags["mlflow.note.content"]


def test_prefect_shows_the_method_and_the_summary(used_home):
    tasks = used_home.query("prefect/prefect.db", "select name from task_run order by start_time")
    assert [name.rsplit("-", 1)[0] for name in tasks] == STEPS
    assert used_home.flow_states() == ["COMPLETED"]
    assert len(set(used_home.query("prefect/prefect.db", "select task_key from task_run"))) == len(STEPS)
    lines = used_home.query("prefect/prefect.db", "select task_run_id, message from log where name like '%task_runs'")
    assert len({task for task, message in lines if not message.startswith("Finished in state")}) == len(STEPS)
    assert {"logistic", "boosting"} <= {message.split(":")[0] for _, message in lines}
    assert "Verdict" in used_home.query("prefect/prefect.db", "select data from artifact")[0]


@pytest.mark.servers
def test_stored_settings_run_again_and_count_a_second_look(used_home, home):
    again = home.run("--config", used_home.folder / "out/settings.yaml")
    assert same_numbers(again, record(used_home)) and again["test"]["looks"] == 2
    assert again["champion"]["outcome"] == "kept"


@pytest.mark.servers
def test_predict_keeps_order_and_id_from_a_folder_or_the_champion(used_home, home):
    rows = pd.read_csv(used_home.folder / "t.csv", dtype=str).sample(50, random_state=0).drop(columns="y")
    rows.assign(extra="ignored").iloc[:, ::-1].to_csv(home.folder / "new.csv", sep=";", index=False)
    expected = load_model(used_home.folder / "out/model").predict_table(rows)
    for model in (used_home.folder / "out/model", f"models:/{NAME}@champion"):
        home.call("predict", model, "new.csv", "--out", "p.csv")
        written = pd.read_csv(home.folder / "p.csv", dtype={"key": str})
        assert written["key"].tolist() == rows["key"].tolist()
        assert written["prediction"].tolist() == expected["prediction"].replace("=leaves", "'=leaves").tolist()
        np.testing.assert_allclose(written["probability_stays"], expected["probability_stays"])
    rows.drop(columns="zip").to_csv(home.folder / "new.csv", index=False)
    assert "'zip'" in home.call("predict", model, "new.csv", "--out", "p.csv", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["t.csv", "--target", "Y0"], "No column 'Y0' in t.csv"),
        (["t.csv"], "No target"),
        (["u.csv", "--target", "y"], "no file"),
        (["t.csv", "--target", "y", "--test-sise", "0.1"], "Did you mean '--test-size'?"),
        (["t.csv", "--target", "y", "--folds", "one"], "'folds' cannot be 'one'"),
        (["t.csv", "--target", "y", "--families", "logistic"], "use ridge"),
        (["t.csv", "--target", "y", "--families", "{ridge: {degree: 40}}"], "memory"),
        (["t.csv", "--target", "y", "--costs", "{over: 1"], "not valid YAML"),
        (["t.csv", "--target", "y", "--renew-test"], "would do nothing"),
        (["t.csv", "--target", "y", "--out", "t.csv"], "in the way"),
    ],
)
def test_bad_input_gets_one_sentence_before_any_server_starts(arguments, message, tmp_path, monkeypatch, capsys):
    table().to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FITGRAPH_HOME", str(tmp_path / "home"))
    assert execute(["run", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_help_loads_no_heavy_library():
    code = "import sys; from fitgraph.flows.cli import execute; execute(['run', '--nope']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "pydantic" in loaded and not {"numpy", "pandas", "sklearn", "prefect", "mlflow"} & set(loaded)


@pytest.mark.parametrize(
    ("chosen", "expected"), [({}, "1 false true"), ({"MLFLOW_DISABLE_TELEMETRY": "false"}, "None false false")]
)
def test_telemetry_is_off_unless_turned_on(tmp_path, chosen, expected):
    names = ("DO_NOT_TRACK", "PREFECT_SERVER_ANALYTICS_ENABLED", "MLFLOW_DISABLE_TELEMETRY")
    code = f"import os, fitgraph.flows; print(*map(os.getenv, {names}))"
    env = Home(tmp_path, **chosen).env
    assert subprocess.check_output([sys.executable, "-P", "-c", code], env=env, text=True).strip() == expected


@pytest.mark.servers
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_leaves_nothing_running(home, number):
    table(rows=4000).to_csv(home.folder / "t.csv", index=False)
    with home.start(
        "run", "t.csv", "--target", "y", "--families", "boosting", "--trials", "50", stderr=subprocess.PIPE
    ) as process:
        wait_until(lambda: home.runs("t-y"))
        time.sleep(1)
        process.send_signal(number)
        assert process.wait(30) == 1 and b"Traceback" not in process.stderr.read()
        assert not home.processes()
    assert [run.info.status for run in home.runs("t-y")] == ["KILLED"] and "RUNNING" not in home.flow_states()


STUCK = """
import signal, threading
from fitgraph.flows import stopping
stopping._GRACE_SECONDS = 0.5
stopping.listen()
try:
    signal.raise_signal(signal.SIGINT)
finally:
    threading.Event().wait()
"""


def test_a_stop_that_gets_stuck_still_ends_the_command():
    done = subprocess.run([sys.executable, "-P", "-c", STUCK], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (1, "fitgraph: stopped.\n")


IN_A_FINALIZER = """
import signal, time
from fitgraph.flows import stopping
stopping.listen()

class Signals:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

class HalfMade:
    def __del__(self):
        self.connection.close()

try:
    Signals()
    for _ in range(1000):
        time.sleep(0.01)
except KeyboardInterrupt:
    HalfMade()
    print("interrupted")
"""


def test_an_interrupt_that_lands_in_a_finalizer_is_neither_lost_nor_printed():
    done = subprocess.run([sys.executable, "-P", "-c", IN_A_FINALIZER], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("interrupted\n", "")


@pytest.mark.servers
def test_an_unreachable_mlflow_is_reported(tmp_path):
    table().to_csv(tmp_path / "t.csv", index=False)
    home = Home(tmp_path, MLFLOW_TRACKING_URI=f"http://me:hunter2@127.0.0.1:{free_port()}")
    (line,) = home.call("run", "t.csv", "--target", "y", status=1).stderr.splitlines()
    assert "cannot be reached" in line and "hunter2" not in line and not home.processes()


@pytest.mark.servers
def test_a_query_runs_and_a_failed_run_leaves_the_earlier_folder(home):
    with sqlite3.connect(home.folder / "shop.db") as database:
        table().to_sql("sales", database, index=False)
    source = ["sqlite:///shop.db", "--query", "select * from sales where 'a:b%' <> ''", "--target", "y"]
    home.run(*source, *QUICK)
    (home.folder / "out/notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in (home.folder / "out").rglob("*") if path.is_file()}
    broken = "{mine: {estimator: sklearn.linear_model.Ridge, alpha: -1}}"
    assert "alpha" in home.call("run", *source, "--families", broken, "--out", "out", status=1).stderr
    assert before == {path: path.read_bytes() for path in (home.folder / "out").rglob("*") if path.is_file()}
    assert [run.info.status for run in home.runs("query-y")] == ["FINISHED", "FAILED"]


def test_old_checkpoints_are_cleared_and_live_ones_are_left(tmp_path, monkeypatch):
    from fitgraph.tasks.checkpoints import Checkpoint

    monkeypatch.setenv("FITGRAPH_HOME", str(tmp_path))
    old, recent, live = (Checkpoint.open(name) for name in ("old", "recent", "live"))
    for checkpoint in (old, recent):
        checkpoint.close(finished=False)
    for checkpoint in (old, live):
        os.utime(checkpoint.folder, (0, 0))
    assert {checkpoint.folder.name for checkpoint in Checkpoint.abandoned()} == {"old", "recent"}
    assert {folder.name for folder in tmp_path.glob("checkpoints/*/")} == {"recent", "live"}


@pytest.mark.servers
def test_a_name_from_the_first_release_keeps_its_task_and_is_refreshed(tmp_path):
    home = Home(tmp_path)
    claims, search = ordinary.claims(1500, 0, -0.3), ["t.csv", "--target", "y", "--name", "n", "--families", "logistic"]
    claims["y"] = claims["y"].clip(upper=4)
    claims[:1200].to_csv(home.folder / "t.csv", index=False)
    home.call("run", *search, "--task", "multiclass", "--out", "first")
    # What that release stored: a ledger without a task, and settings that left the task to be inferred.
    (path,) = home.path.rglob("ledger.npz")
    arrays = {name: array for name, array in np.load(path).items() if name != "last_rows"}
    about = json.loads(str(arrays["about"]))
    about = {name: about[name] for name in ("settings", "columns", "by_group", "trained_until")} | {"format": 1}
    np.savez(path, **arrays | {"about": np.array(json.dumps(about))})
    for path in home.path.rglob("settings.yaml"):
        path.write_text(path.read_text().replace("task: multiclass\n", ""))

    claims.to_csv(home.folder / "t.csv", index=False)
    home.call("run", *search, "--out", "second")
    record = json.loads((home.folder / "second/result.json").read_text())
    assert (record["task"], record["champion"]["outcome"]) == ("multiclass", "promoted")
    assert "does not suit a regression task" in home.call("run", *search, "--renew-test", status=2).stderr
