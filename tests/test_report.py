"""The report as a colleague sees it, and the tutorial as a newcomer follows it."""

import base64
import json
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from generated import RIDGE, codes, messy, select, table
from processes import BIN, ROOT, answers, free_port, running, wait_until

from benchmarks import after
from fitgraph import InputError
from fitgraph.core.words import number
from fitgraph.flows.flags import parse

LONG = "the name of a column that is much too long for any axis"


def run_of(kind):
    random, search = np.random.default_rng(0), {"trials": 2, "diagnose": True, "jobs": 2}
    if kind == "regression":
        frame = after.prices(random, 500).rename(columns={"a": LONG})
        return select(frame, families=["ridge", "boosting"], slices=["town", LONG], **search)
    if kind == "two classes":
        return select(after.two_classes(random, 600), families=["logistic", "tree"], top=0.1, slices="a", **search)
    if kind == "many classes":
        return select("example:digits", "digit", families=["knn", "tree"], **search)
    if kind == "forecast":
        return select("example:sales", "units", time="week", gap="4w", families=["ridge", "tree"], **search)
    return select("example:curve", families=["ridge", "knn"], **search)


# For each image: its scale on the page, and the size and place of each text in it, as the browser lays them out.
MEASURE = """drawings => [...document.images].map((image, place) => {
    const holder = document.body.appendChild(document.createElement("div"));
    holder.innerHTML = drawings[place];
    const svg = holder.querySelector("svg"), frame = svg.getBoundingClientRect();
    const scale = image.getBoundingClientRect().width / svg.viewBox.baseVal.width;
    const texts = [...svg.querySelectorAll("text")].map(text => {
        const box = text.getBoundingClientRect(), style = getComputedStyle(text);
        const beside = Math.max(frame.left - box.left, box.right - frame.right);
        const outside = Math.max(beside, frame.top - box.top, box.bottom - frame.bottom);
        return {text: text.textContent, size: parseFloat(style.fontSize) * scale, font: style.fontFamily, outside};
    });
    holder.remove();
    return {name: image.alt, texts};
})"""
PAGE_SIZES = "[...document.body.querySelectorAll('*')].map(part => parseFloat(getComputedStyle(part).fontSize))"


@pytest.mark.servers
@pytest.mark.parametrize("kind", ["regression", "two classes", "many classes", "forecast", "curve"])
def test_in_a_browser_no_text_is_under_11_pixels_or_cut_off(kind, tmp_path):
    from playwright.sync_api import sync_playwright

    report = run_of(kind).save(tmp_path) / "report.html"
    drawings = [base64.b64decode(svg).decode() for svg in re.findall(r'base64,([^"]+)', report.read_text("utf-8"))]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(report.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        for width, media in ((390, "screen"), (1280, "screen"), (718, "print")):  # the last is A4 within its margins
            page.set_viewport_size({"width": width, "height": 900})
            page.emulate_media(media=media)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert min(page.evaluate(PAGE_SIZES)) >= 11
            texts = [
                one | {"in": image["name"]} for image in page.evaluate(MEASURE, drawings) for one in image["texts"]
            ]
            assert len(texts) > 100 and all(one["font"].endswith("sans-serif") for one in texts)
            assert [one for one in texts if one["size"] < 11 or one["outside"] > 2] == []
        assert page.locator("figcaption").count() == len(drawings)


@pytest.mark.defaults
def test_the_report_opens_with_what_a_manager_needs(tmp_path):
    after.prices(np.random.default_rng(0), 400).to_csv(tmp_path / "houses.csv", index=False)
    result = select(tmp_path / "houses.csv", families=["ridge"], trials=2, diagnose=True, label="a first try")
    page = (result.save(tmp_path / "out") / "report.html").read_text(encoding="utf-8")
    opening = page[page.index("<body>") : page.index("<h2>")]
    rows = result.predictions.query("part == 'development'")
    off_by = number((rows["prediction"] - rows["actual"]).abs().mean(), 3)
    wanted = [
        "y in houses",
        "400 rows",
        "a first try",
        f"off by {off_by}",
        "rest most on a and b",
        "It is weakest where",
    ]
    assert all(words in opening for words in wanted) and f'"score">{number(result.nested.estimate)}<' in opening
    assert "variance" not in opening and "search itself" not in opening
    assert page.index("does in use") < page.index("How it was chosen") < page.index("Each outer fold")
    by_fold = rows.groupby("fold").apply(lambda fold: ((fold["prediction"] - fold["actual"]) ** 2).mean() ** 0.5)
    np.testing.assert_allclose(result.to_dict()["outer_scores"], by_fold)


def test_the_methods_name_only_what_was_fitted():
    result = select(table(rows=2000), families=["ridge", "boosting", "forest"], time_limit=0.01, test_size=0)
    methods, tried = result._record.methods, set(result.trials["family"])
    assert "forest" not in tried and {name for name in ("ridge", "boosting", "forest") if name in methods} == tried
    assert "(degree 1, lambda" in methods and "scored once" not in methods
    assert not any("set time_limit" in message for message in codes(result).values())


def many_weak_columns():
    frame = table(rows=150, columns=60).drop(columns="y")
    return frame.assign(y=frame.sum(axis=1) / 8 + np.random.default_rng(1).normal(0, 0.5, 150))


def test_the_verdict_and_the_advice_give_the_same_forecast():
    result = select(many_weak_columns(), families={"ridge": {"degree": 1}}, diagnose=True)
    diagnosis = result.to_dict()["diagnosis"]
    then = number(diagnosis["forecast"]["estimate"])
    assert f"from {number(result.nested.estimate)} to about {then}." in diagnosis["evidence"]
    assert any(f"expect RMSE of {then} " in advice["message"] for advice in diagnosis["advice"])


def test_a_png_says_where_a_script_has_no_font():
    frame = messy().rename(columns={"y": "\U00013080"})  # a hieroglyph, which none of the fonts has
    figures = select(frame, "\U00013080", families=RIDGE).figures

    def words(name):
        return " ".join(text.get_text() for text in figures[name].texts)

    assert "No font" in words("residuals") and "No font" not in words("ridge_lambda")
    caption, svg = figures.for_a_page("residuals")
    assert "\U00013080" in svg.decode() and "No font" not in caption.note + svg.decode()


@pytest.mark.parametrize(
    ("flag", "hint"),
    [("--trails", "Did you mean '--trials'"), ("--interval", "belongs to fitgraph predict"), ("--alpha", "run --help")],
)
def test_a_hint_is_given_only_for_a_near_miss(flag, hint):
    with pytest.raises(InputError, match=hint):
        parse(["run", "t.csv", flag, "1"])


@pytest.mark.servers
def test_the_tutorial_runs_from_top_to_bottom_and_shows_what_it_prints(home, request):
    port, printed = str(free_port()), ""
    text = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8").replace("5001", port)
    env = home.env | {"PATH": f"{BIN}:{home.env['PATH']}", "MLFLOW_DISABLE_TELEMETRY": "true"}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            done = home.python(block)
            assert done.returncode == 0, done.stderr
            printed = done.stdout
        elif language == "yaml":
            (home.folder / "nightly.yaml").write_text(block, encoding="utf-8")
        elif language == "sh":
            printed = [home.call(*shlex.split(line)[1:]).stdout for line in block.splitlines()][-1]
        elif language == "text":  # another processor may change the digits
            shown, real = ({line[:12] for line in lines.splitlines()} for lines in (block, printed))
            assert shown - {" " * 12} <= real and ("A is better" in block) == ("A is better" in printed)
        elif block.startswith("fitgraph schedule"):
            with home.start(*shlex.split(block)[1:], stdout=subprocess.DEVNULL):
                wait_until(lambda: home.query("prefect/prefect.db", "select name from deployment"))
        else:
            server = running(shlex.split(block), env=env, cwd=home.folder)
            server.__enter__()
            request.addfinalizer(lambda server=server: server.__exit__(None, None, None))
            wait_until(lambda: answers(f"http://127.0.0.1:{port}/ping"))
    served = json.loads(printed.replace("'", '"'))["predictions"]
    written = np.loadtxt(home.folder / "predictions.csv", delimiter=",", skiprows=1)[:2]
    np.testing.assert_allclose([[row[end] for end in ("prediction", "low", "high")] for row in served], written)
