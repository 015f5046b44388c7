"""A model on disk, with the code that predicts, so that it opens without fitgraph and in any later one."""

import hashlib
import json
import pickle
import pickletools
import re
import shutil
import sys
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import packages_distributions, version
from io import BytesIO
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from ..core.errors import InputError
from ..core.formats import refuse_newer
from ..model import loader
from ..model.estimator import Model
from .model_format_1 import migrated
from .refitting import family_of

FORMAT = 2
DESCRIPTION = "fitgraph.json"
_LIBRARY = Path(__file__).parent.parent
SHIPPED = ("core/__init__.py", "core/arrays.py", "core/errors.py", "model/*.py", "families/*.py")
_FIRST_PYTHON = "3.11"  # the only one on which format 1 was tested
_ALWAYS = ("cloudpickle", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")


def _shipped_sources() -> list[Path]:
    return sorted(path for pattern in SHIPPED for path in _LIBRARY.glob(pattern))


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
        family = family_of(member)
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


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    holds_code = False

    def reducer_override(self, value: Any) -> Any:
        self.holds_code |= isinstance(value, CodeType)
        return super().reducer_override(value)


def _python_check() -> bytes:
    """The start of a pickle that refuses another Python, and goes on with whatever pickle follows it."""
    check = pickletools.optimize(pickle.dumps(loader.PythonCheck(), protocol=2))
    return check.removesuffix(pickle.STOP) + pickle.POP


def write_pickle(model: Model, path: Path) -> None:
    # The user's own classes, from a file beside their configuration, travel inside the pickle.
    local = [sys.modules[name] for name in _modules(model) if name in sys.modules and not _distributions(name)]
    for module in local:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickler = _Pickler(stored := BytesIO())
        pickler.dump(model)
        path.write_bytes((_python_check() if pickler.holds_code else b"") + stored.getvalue())
    finally:
        for module in local:
            cloudpickle.unregister_pickle_by_value(module)


def describe(folder: Path, pickled: str) -> None:
    description = {"format": FORMAT, "package": package_name(), "pickle": pickled}
    (folder / DESCRIPTION).write_text(json.dumps(description), encoding="utf-8")


def save_pickled_model(model: Model, folder: Path) -> None:
    write_code(folder / "code")
    write_pickle(model, folder / "model.pkl")
    (folder / "requirements.txt").write_text("\n".join(requirements(model)) + "\n", encoding="utf-8")
    describe(folder, "model.pkl")


def load_model(folder: Path, with_todays_code: bool = False) -> Any:
    """The model in a run's `model` folder. Like any pickle it runs code, so load only what you trust."""
    folder = folder / "model" if (folder / "model" / DESCRIPTION).is_file() else folder
    if not (folder / DESCRIPTION).is_file():
        raise InputError(f"{folder} is no fitgraph model; name the folder of a run, or models:/NAME@champion.")
    sys.path.insert(0, code := str(folder.resolve() / "code"))
    writes, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return _load(folder, with_todays_code)
    except Exception as error:  # a damaged pickle can raise anything, and so can the user's estimator
        if isinstance(error, InputError) or type(error).__name__ == "InputError":  # the model's copy has its own
            raise InputError(str(error)) from None
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:150]
        raise InputError(
            f"The model cannot be loaded here ({cause}); restore its files, install the versions in its "
            "requirements.txt, or select it again."
        ) from None
    finally:
        sys.path.remove(code)
        sys.dont_write_bytecode = writes


@dataclass(frozen=True)
class ModelFiles:
    """A model's folder, held as it was stored. None of its code runs until it is loaded."""

    files: dict[str, bytes]

    @classmethod
    def read(cls, folder: Path) -> ModelFiles:
        paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        return cls({path.relative_to(folder).as_posix(): path.read_bytes() for path in paths})

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def _load(folder: Path, with_todays_code: bool) -> Any:
    description = json.loads((folder / DESCRIPTION).read_bytes())
    refuse_newer(description["format"], FORMAT, f"The model in {folder}")
    if not re.fullmatch(r"fitgraph_model_\w+", description["package"]):
        raise ValueError(f"{DESCRIPTION} is damaged")
    path, package = folder / description["pickle"], "fitgraph" if with_todays_code else description["package"]
    if description["format"] == FORMAT:
        return loader.load(path, package)
    if b"_make_function" in path.read_bytes():  # cloudpickle's mark on compiled code
        loader.require_python(_python_of_format_1(folder))
    return migrated(partial(loader.load, path, package))


def _python_of_format_1(folder: Path) -> str:
    """The model did not note it, but MLflow's description and the run's result did."""
    for path in filter(Path.is_file, (folder / "MLmodel", folder.resolve().parent / "result.json")):
        if found := re.search(r'python(?:_version|"): \W?(\d+\.\d+)', path.read_text(encoding="utf-8")):
            return found[1]
    return _FIRST_PYTHON
