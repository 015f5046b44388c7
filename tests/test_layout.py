"""Each folder imports only from those before it, and the code that ships in a model stands alone."""

import ast
import re
from importlib.util import resolve_name

import pytest
from processes import ROOT

from fitgraph.families.names import FAMILY_NAMES
from fitgraph.shipping.saved_model import SHIPPED

ORDER = [
    "core", "settings", "model", "families", "tables", "scoring", "splits", "planning", "fitting", "search",
    "shipping", "assessment", "diagnosis", "record", "report", "api", "tasks", "flows",
]  # fmt: skip


def sources(folder):
    return sorted((ROOT / folder if folder in ("tasks", "flows") else ROOT / "fitgraph" / folder).rglob("*.py"))


def imports(path):
    """Every one, inside functions and under TYPE_CHECKING too."""
    package = ".".join(["fitgraph", *path.relative_to(ROOT).parent.parts]).replace("fitgraph.fitgraph", "fitgraph")
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


def test_every_module_is_in_the_order_and_the_architecture_lists_it_so():
    library = ROOT / "fitgraph"
    assert [path.name for path in library.glob("*.py")] == ["__init__.py"]
    assert {path.parent.name for path in library.glob("*/__init__.py")} == set(ORDER[:-2])
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `(\w+)/` \|", page, re.MULTILINE) == ORDER


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_imports_only_from_those_before_it(folder):
    found = {name for path in sources(folder) for name in imports(path)}
    ours = {name.partition(".")[2].split(".")[0] for name in found if name.split(".")[0] == "fitgraph"}
    assert folder in ours and ours <= set(ORDER[: ORDER.index(folder) + 1])
    assert folder in ("tasks", "flows") or not {name for name in found if name.startswith(("prefect", "mlflow"))}


def test_the_report_reads_the_record_and_cannot_fit():
    found = {name.split(".")[1] for path in sources("report") for name in imports(path) if name.startswith("fitgraph")}
    assert "record" in found and not found & {"planning", "fitting", "search", "diagnosis", "families"}


def test_shipped_code_imports_only_shipped_code():
    paths = [path for pattern in SHIPPED for path in (ROOT / "fitgraph").glob(pattern)]
    shipped = {".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths}
    ours = {name for path in paths for name in imports(path) if name.startswith("fitgraph")}
    assert ours and not {name for name in ours if name not in shipped and name.rpartition(".")[0] not in shipped}


def test_only_its_own_file_and_the_list_name_a_family():
    def names_in(path):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        return {node.value for node in nodes if isinstance(node, ast.Constant)} & FAMILY_NAMES.keys()

    naming = {path.stem for folder in ORDER for path in sources(folder) if names_in(path)}
    assert naming == {"names", *(place.partition(":")[0] for place in FAMILY_NAMES.values())}
