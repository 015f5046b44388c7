"""Imports point one way, and the code that ships in a model stands alone."""

import ast
from importlib.util import resolve_name

import pytest
from processes import ROOT

FORBIDDEN = {
    "fitgraph": ("fitgraph.flows", "fitgraph.tasks", "prefect", "mlflow"),
    "tasks": ("fitgraph.flows",),
}


def imports(path, top_level_only=False):
    package = ".".join(["fitgraph", *path.relative_to(ROOT).parent.parts]).replace("fitgraph.fitgraph", "fitgraph")
    module = ast.parse(path.read_text(encoding="utf-8"))
    for node in module.body if top_level_only else ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_imports_point_one_way(folder):
    found = {name for path in (ROOT / folder).rglob("*.py") for name in imports(path)}
    assert "fitgraph.errors.InputError" in found and not {name for name in found if name.startswith(FORBIDDEN[folder])}


def test_shipped_code_imports_only_shipped_code():
    paths = [*ROOT.glob("fitgraph/model/*.py"), *ROOT.glob("fitgraph/families/*.py")]
    ours = {name.split(".")[1] for path in paths for name in imports(path, True) if name.startswith("fitgraph.")}
    assert ours == {"model", "families", "errors"}
