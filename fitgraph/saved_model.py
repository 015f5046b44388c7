"""A model on disk, with the code that predicts, so that it opens without fitgraph and in any later one."""

import hashlib
import json
import re
import shutil
import sys
from functools import cache
from importlib import import_module
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

import cloudpickle

from .errors import InputError
from .families.own import Own
from .families.registry import FAMILIES
from .formats import refuse_newer
from .model.estimator import Model

FORMAT = 1
DESCRIPTION = "fitgraph.json"
_LIBRARY = Path(__file__).parent
_ALWAYS = ("cloudpickle", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")


def _shipped_sources() -> list[Path]:
    return sorted([_LIBRARY / "errors.py", *_LIBRARY.glob("model/*.py"), *_LIBRARY.glob("families/*.py")])


@cache
def package_name() -> str:
    """Named by its content, so that models of different releases load side by side."""
    return "fitgraph_model_" + hashlib.sha256(b"".join(map(Path.read_bytes, _shipped_sources()))).hexdigest()[:10]


def write_code(folder: Path) -> Path:
    package = folder / package_name()
    for source in _shipped_sources():
        (copy := package / source.relative_to(_LIBRARY)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    (package / "__init__.py").touch()
    return package


def _modules(model: Model) -> set[str]:
    """The top-level modules that this model needs beyond the usual ones."""
    found = set()
    for member in model.recipe["members"]:
        own = member["estimator"]
        family = FAMILIES[member["family"]] if own is None else Own("", own, [])
        searched = [(v if hasattr(v, "__qualname__") else type(v)).__module__ for v in member["params"].values()]
        found |= {(name or "").split(".")[0] for name in (*family.requirements(), *searched)}
    return found - {"", "__main__", "sklearn", "numpy", "fitgraph", *sys.stdlib_module_names}


def _distributions(module: str) -> list[str]:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    if module == "lightgbm":  # spares a slow scan of everything installed
        return [module]
    return list(packages_distributions().get(module, [])) if "-packages" in file else []


def requirements(model: Model) -> list[str]:
    names = {*_ALWAYS, *(name for module in _modules(model) for name in _distributions(module))}
    return [f"{name}=={version(name).split('+')[0]}" for name in sorted(names)]


def write_pickle(model: Model, path: Path) -> None:
    # The user's own classes, from a file beside their configuration, travel inside the pickle.
    local = [sys.modules[name] for name in _modules(model) if name in sys.modules and not _distributions(name)]
    for module in local:
        cloudpickle.register_pickle_by_value(module)
    try:
        path.write_bytes(cloudpickle.dumps(model))
    finally:
        for module in local:
            cloudpickle.unregister_pickle_by_value(module)


def describe(folder: Path, pickle: str) -> None:
    description = {"format": FORMAT, "package": package_name(), "pickle": pickle}
    (folder / DESCRIPTION).write_text(json.dumps(description), encoding="utf-8")


def save_plain_model(model: Model, folder: Path) -> None:
    write_code(folder / "code")
    write_pickle(model, folder / "model.pkl")
    (folder / "requirements.txt").write_text("\n".join(requirements(model)) + "\n", encoding="utf-8")
    describe(folder, "model.pkl")


def load_model(folder: Path) -> Any:
    """The model in a run's `model` folder. Like any pickle it runs code, so load only what you trust."""
    folder = folder / "model" if (folder / "model" / DESCRIPTION).is_file() else folder
    if not (folder / DESCRIPTION).is_file():
        raise InputError(f"{folder} is no fitgraph model; name the model folder of a run.")
    description = json.loads((folder / DESCRIPTION).read_bytes())
    refuse_newer(description["format"], FORMAT, f"The model in {folder}")
    if not re.fullmatch(r"fitgraph_model_\w+", description["package"]):
        raise InputError(f"{folder / DESCRIPTION} is damaged.")
    sys.path.insert(0, code := str(folder.resolve() / "code"))
    writes, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return import_module(f"{description['package']}.model.loader").load(folder / description["pickle"])
    finally:
        sys.path.remove(code)
        sys.dont_write_bytecode = writes
