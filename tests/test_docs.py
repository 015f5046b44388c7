"""The manual is true: its examples teach what they say, and its commands and snippets run."""

import re
import runpy
import shlex
import subprocess
import sys

import numpy as np
import pytest
from processes import ROOT, blocks

from fitgraph.core import findings
from fitgraph.diagnosis import advice
from fitgraph.families.registry import FAMILIES
from fitgraph.families.spaces.requests import make_requests
from fitgraph.flows.flags import parse
from fitgraph.settings.definition import make_settings
from fitgraph.settings.file import parse_yaml
from fitgraph.tables.samples import load_sample

GENERATE = runpy.run_path(ROOT / "docs/generate.py")
PAGES = ["README", *sorted(str(p.relative_to(ROOT / "docs").with_suffix("")) for p in ROOT.glob("docs/**/*.md"))]
example = GENERATE["run_example"]


def graph(result, name):
    return result.figures.chart(name).table.set_index("value")


def test_curve_underfits_then_overfits_and_the_inner_score_flatters():
    result = example("curve")
    errors, record = graph(result, "ridge_degree")["validation_least_lambda"], result.to_dict()
    assert errors[1] > 1.4 * errors.min() < errors[15]
    assert record["inner_best"] < record["nested"]["estimate"]
    curves = result.figures.chart("fit").table
    simplest, best, most_complex = (
        np.abs(curves[c] - np.sin(2 * np.pi * curves["x"])).mean() for c in curves.columns[1:]
    )
    assert simplest > best < most_complex


def test_sales_orders_more_than_it_expects_to_sell():
    result = example("sales", diagnose=False)
    record, tested = result.to_dict(), result.predictions.query("part == 'test'")
    assert 0.68 < (tested["prediction"] >= tested["actual"]).mean() < 0.92
    assert record["nested"]["estimate"] < 0.7 * min(record["last_value"]["nested"], record["baseline"]["nested"])
    assert (result.model.predict(load_sample("sales_next_month")) > 0).sum() == 32


def test_digits_a_large_regularised_network_wins_and_long_training_hurts():
    result = example("digits", diagnose=False)
    by_width = graph(result, "mlp_width")["validation"]
    path = result.trials.query("width == 256 and `lambda` == 0").set_index("epochs")
    assert by_width[4] > 1.5 * by_width[256] and result.to_dict()["selected"]["params"]["lambda"] > 0
    assert path["train"].idxmin() == 120 and path["validation"][120] > 1.5 * path["validation"].min()


def test_pruning_before_or_after_growth_beats_the_full_tree():
    scores = example("pruning", diagnose=False).trials.query("study == 'final' and min_leaf == 1")
    table = scores.pivot(index="lambda", columns="depth", values="validation")
    assert max(table.loc[0].min(), table[12].min()) < 0.85 * table.loc[0, 12]


def test_boundaries_only_polynomial_terms_reach_the_outliers():
    best = (
        example("boundaries", diagnose=False)
        .trials.query("study == 'final'")
        .fillna({"degree": 0})
        .groupby("degree")["validation"]
        .max()
    )
    svm, line, polynomial = best[0], best[1], best[6]
    assert abs(line - svm) < 0.02 < polynomial - max(line, svm)


def test_learning_curves_cross():
    curves = (
        example("learning")
        .figures.chart("learning_curves")
        .table.pivot(index="rows", columns="family", values="validation")
    )
    lead = (curves["logistic"] - curves["tree"]).dropna()
    assert lead.iloc[0] < 0 < lead.iloc[-1]


def test_wide_l1_and_selection_find_the_five_columns_and_l2_alone_does_not():
    result = example("wide", diagnose=False)
    best = result.trials.query("study == 'final'").fillna({"features": 0}).groupby("features")["validation"].min()
    assert best[500] > 2 * max(best[0], best[20])
    assert list(result.to_dict()["columns_kept"].items())[:5] == [(f"gene_00{n}", 5) for n in range(5)]


def test_the_reference_pages_are_complete():
    assert (ROOT / "docs/settings.md").read_text(encoding="utf-8") == GENERATE["settings_page"]()
    assert GENERATE["KEYWORDS_FILE"].read_text(encoding="utf-8") == GENERATE["keywords_module"]()
    for page, names in (("findings", [*findings.CODES, *advice.CODES]), ("families", FAMILIES)):
        assert [
            name for name in names if f"`{name}`" not in (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
        ] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_settings_and_flags_are_valid(page):
    path = ROOT / ("README.md" if page == "README" else f"docs/{page}.md")
    links = re.findall(r"\]\(([^)#]+)", path.read_text(encoding="utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []
    for block in blocks(page, "yaml"):
        make_requests(make_settings({"target": "y", **parse_yaml(block, page)}))
    for line in "".join(blocks(page, "console")).splitlines():
        if line.startswith("fitgraph "):
            parse(shlex.split(line, comments=True)[1:])


@pytest.mark.servers
@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != "tutorial" and (blocks(page, "sh") or blocks(page, "python"))]
)
def test_commands_and_snippets_run(page, home):
    for line in "".join(blocks(page, "sh")).splitlines():
        assert home.call(*shlex.split(line, comments=True)[1:]).stdout
    subprocess.run([sys.executable, "-c", "".join(blocks(page, "python"))], env=home.env, cwd=home.folder, check=True)
