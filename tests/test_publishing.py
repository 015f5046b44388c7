"""From a notebook: `fitgraph.publish`, and the flow on a DataFrame."""

import json

import pandas as pd
import pytest
from processes import QUICK

pytestmark = pytest.mark.servers

PUBLISHED = """
import doctest, json, sys
import fitgraph, pandas as pd
frame = pd.read_csv("t.csv")
frame["y"] += 3 * (frame["x2"] > 0.5)
families = {"ridge": {"degree": 2}, "tree": {"depth": [1, 2, 3], "lambda": [0, 0.01, 0.1], "min_leaf": 5}}
result = fitgraph.select(frame, "y", families=families, average=True, diagnose=False, name="n", label="= my try")
assert "mlflow" not in sys.modules
first = fitgraph.publish(result)
assert fitgraph.publish(fitgraph.select(frame, "y", families=["knn"], diagnose=False))["test"]["looks"] == 2
assert fitgraph.publish(result) == fitgraph.publish(fitgraph.load(result.save("saved"))) == first
assert "prefect" not in sys.modules
doctest.run_docstring_examples(fitgraph.publish, {})
print(json.dumps(first))
"""


def test_a_result_is_published_once_with_its_average_and_its_paths(home):
    done = home.python(PUBLISHED)
    assert not done.stderr
    summary, (run,), client = json.loads(done.stdout), home.runs("n"), home.client
    assert (run.info.run_id, run.info.run_name, run.info.status) == (summary["run_id"], "= my try", "FINISHED")
    assert run.data.metrics["nested_estimate"] == summary["nested"]["estimate"] and summary["test"]["looks"] == 1
    assert [one.info.run_name for one in home.runs("diabetes-progression")] == ["a first try"]

    version = client.get_model_version("n", 1)
    assert version.tags["fitgraph.family"] == run.data.params["selected_family"] == "average"
    assert "ridge (degree 2" in version.description and "tree (depth" in version.description
    assert version.description.startswith("This is not the champion") and not version.aliases

    trials = home.runs("n/trials")
    assert len(trials) == summary["trials"]
    tree = next(trial.info.run_id for trial in trials if trial.info.run_name.startswith("tree final"))

    def steps(name):
        return [metric.value for metric in sorted(client.get_metric_history(tree, name), key=lambda m: m.step)]

    assert steps("depth") == [1, 2, 3] and steps("lambda") == [0.1, 0.01, 0]
    assert min(steps("validation")) == min(steps("validation_along_lambda")) == steps("best_validation")[0]


def test_a_description_stays_true_when_the_champion_moves(home):
    def descriptions():
        return [home.client.get_model_version("n", number).description for number in (1, 2)]

    for _ in range(2):
        home.run("t.csv", "--target", "y", "--name", "n", *QUICK)
    assert home.python("import fitgraph; fitgraph.publish(fitgraph.load('out'))").returncode == 0
    assert len(home.runs("n")) == 2  # the command's folder is in MLflow already
    first, second = descriptions()
    assert first.startswith("This is the champion") and "not significantly better" in second
    home.client.update_model_version("n", "2", second + "\n\nChecked by hand.")
    home.call("promote", "n", "2")
    first, second = descriptions()
    assert "This is the champion" not in first and "Version 2 replaced it" in first and "Nested" in first
    assert second.startswith("This is the champion: it was promoted by hand.") and "not the champion" not in second
    assert second.endswith("Checked by hand.")


FLOW = """
import pandas as pd
from fitgraph.flows.select_model import select_model
frame = pd.read_csv("t.csv").assign(unused="a cell of the table")
settings = {"target": "y", "drop": "unused", "families": {"ridge": {"degree": [1, 2]}}, "diagnose": False}
select_model(settings, data=frame, out="apart")
select_model(settings | {"data": frame}, "within")
"""


def test_the_flow_takes_a_dataframe_and_stores_none_of_it(home):
    assert home.python(FLOW).returncode == 0
    home.run("t.csv", "--target", "y", *QUICK)
    expected = pd.read_csv(home.folder / "out/predictions.csv")
    for name in ("apart", "within"):
        pd.testing.assert_frame_equal(pd.read_csv(home.folder / name / "predictions.csv"), expected)
    assert home.files_with("a cell of the table") == []
