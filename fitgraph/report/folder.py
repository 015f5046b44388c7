"""The files of `--out`. They replace only files that fitgraph wrote, and only once all are written."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ..errors import InputError, listing
from ..formats import refuse_newer
from ..saved_model import save_plain_model
from ..settings_file import anchored, to_yaml
from .page import report_html
from .spreadsheet import write_csv

if TYPE_CHECKING:
    from ..result import Result

_MANIFEST = ".fitgraph.json"
_FORMAT = 1
_NAMES = ("result.json", "report.html", "settings.yaml", "trials.csv", "predictions.csv", "model")


def write_figures(result: "Result", folder: Path) -> None:
    folder.mkdir()
    for name in result.figures:
        write_csv(result.figures.chart(name).table, folder / f"{name}.csv")
        for form in ("png", "svg"):
            (folder / f"{name}.{form}").write_bytes(result.figures.image(name, form))


def write_files(result: "Result", folder: Path, save_model: Callable[[Path], object]) -> None:
    """Everything, into an empty folder."""
    write_figures(result, folder / "figures")
    write_csv(result.trials, folder / "trials.csv")
    write_csv(result.predictions, folder / "predictions.csv")
    save_model(folder / "model")
    settings = result.plan.settings.stored()
    if "data" in settings:
        settings["data"] = anchored(settings["data"], Path.cwd())
    (folder / "settings.yaml").write_text(to_yaml(settings), encoding="utf-8")
    write_record(result, folder)


def write_record(result: "Result", folder: Path) -> list[Path]:
    texts = {"report.html": report_html(result), "result.json": json.dumps(result.to_dict(), indent=2)}
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    return [folder / name for name in texts]


def _written_before(folder: Path) -> set[str]:
    if not (folder / _MANIFEST).is_file():
        return set()
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        refuse_newer(manifest["format"], _FORMAT, str(folder))
        return {name for name in manifest["files"] if (folder / name).resolve().is_relative_to(folder.resolve())}
    except (json.JSONDecodeError, KeyError, TypeError):
        raise InputError(f"{folder / _MANIFEST} is damaged; choose another folder.") from None


def check_destination(folder: Path, names: tuple[str, ...] = _NAMES) -> None:
    """Refuses a folder in which the result would overwrite something of the user's."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or ((folder / "figures").exists() and not (folder / "figures").is_dir()):
        raise InputError(f"Cannot write to {folder}: a file is in the way.")
    try:
        TemporaryDirectory(dir=existing, prefix=".fitgraph-").cleanup()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    ours = _written_before(folder)
    ours |= {name.split("/")[0] for name in ours}
    if foreign := [name for name in names if (folder / name).exists() and name not in ours]:
        raise InputError(f"{folder} holds {listing(foreign)}, which fitgraph did not write; choose another folder.")


def install(source: Path, folder: Path) -> None:
    """Copies a written result to `folder`. Nothing there changes until the whole copy is on its disk."""
    names = sorted(path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file())
    check_destination(folder, (*_NAMES, *names))
    before = _written_before(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".fitgraph-") as temporary:
        staged = shutil.copytree(source, Path(temporary, "files"))
        # Old and new files are both listed while they change places, in case that is interrupted.
        manifests = [Path(temporary, "both"), Path(temporary, "new")]
        for manifest, listed in zip(manifests, (sorted(before.union(names)), names)):
            manifest.write_text(json.dumps({"format": _FORMAT, "files": listed}), encoding="utf-8")
        manifests[0].replace(folder / _MANIFEST)
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).replace(folder / name)
        for name in before.difference(names):
            (folder / name).unlink(missing_ok=True)
        manifests[1].replace(folder / _MANIFEST)


def save_result(result: "Result", folder: Path) -> Path:
    check_destination(folder)
    with TemporaryDirectory(prefix="fitgraph-") as temporary:
        write_files(result, Path(temporary), lambda path: save_plain_model(result.model, path))
        install(Path(temporary), folder)
    return folder
