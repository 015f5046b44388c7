"""The folder of `--out`. A result's files replace only what fitgraph wrote and nobody changed, once all are written."""

import hashlib
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from ..core.errors import InputError, listing
from ..core.formats import refuse_newer
from ..tables.read import is_part_of_data
from .storage import EXACT
from .studies import JOURNAL

_MANIFEST = ".fitgraph.json"
_FORMAT = 2
_DRAFT = ".fitgraph-draft-"
_COPYING_SECONDS = 2  # a copied folder's files are about this close in time
_FOLDERS = ("figures", "model", EXACT)
_NAMES = ("result.json", "report.html", "settings.yaml", "trials.csv", "predictions.csv", JOURNAL, "model", EXACT)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _written_before(folder: Path) -> dict[str, list[str]]:
    """Each file that fitgraph wrote, with the digests that it may have if nobody has changed it."""
    if not (folder / _MANIFEST).is_file():
        return {}
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        refuse_newer(manifest["format"], _FORMAT, str(folder))
        inside = (name for name in manifest["files"] if (folder / name).resolve().is_relative_to(folder.resolve()))
        names = [name for name in inside if (folder / name).is_file()]
        if manifest["format"] == _FORMAT:
            return {name: list(manifest["files"][name]) for name in names}
    except json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError:
        raise InputError(f"{folder / _MANIFEST} is damaged; choose another folder.") from None
    # Format 1 kept no digests, so a file counts as changed if it is newer than the manifest.
    written = (folder / _MANIFEST).stat().st_mtime + _COPYING_SECONDS
    return {name: [_digest(folder / name)] if (folder / name).stat().st_mtime <= written else [] for name in names}


def check_destination(folder: Path, data: str | None, names: tuple[str, ...] = _NAMES) -> None:
    """Refuses a folder in which the result would overwrite something of the user's, or the run's own `data`."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or any((folder / name).exists() and not (folder / name).is_dir() for name in _FOLDERS):
        raise InputError(f"Cannot write to {folder}: a file is in the way.")
    try:
        TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    before = _written_before(folder)
    ours = {*before, *(name.split("/")[0] for name in before)}
    # A kill may leave one of our folders with nothing in it yet.
    taken = (
        name for name in names if (any((folder / name).rglob("*.*")) if name in _FOLDERS else (folder / name).exists())
    )
    if foreign := [name for name in taken if name not in ours]:
        raise InputError(f"{folder} holds {listing(foreign)}, which fitgraph did not write; choose another folder.")
    if changed := [name for name, digests in before.items() if _digest(folder / name) not in digests]:
        raise InputError(
            f"{folder} holds {listing(changed)}, changed since fitgraph wrote it; choose another folder, or move it."
        )
    for path in (folder, *(folder / name for name in before)):
        if is_part_of_data(path, data):
            raise InputError(f"The result would change {path}, which is the data; choose another folder.")


def install(source: Path, folder: Path, data: str | None) -> None:
    """Copies a written result to `folder`. Nothing there changes until the whole copy is on its disk."""
    paths = sorted(path for path in source.rglob("*") if path.is_file())
    new = {path.relative_to(source).as_posix(): [_digest(path)] for path in paths}
    check_destination(folder, data, (*_NAMES, *new))
    before = _written_before(folder)
    folder.mkdir(parents=True, exist_ok=True)
    _keep_settings_of_format_1(folder)
    with TemporaryDirectory(dir=folder, prefix=_DRAFT) as temporary:
        staged = shutil.copytree(source, Path(temporary, "files"))
        # Old and new files are both listed while they change places, in case that is interrupted.
        both = {name: before.get(name, []) + new.get(name, []) for name in before | new}
        manifests = [Path(temporary, "both"), Path(temporary, "new")]
        for manifest, listed in zip(manifests, (both, new)):
            manifest.write_text(json.dumps({"format": _FORMAT, "files": listed}), encoding="utf-8")
        manifests[0].replace(folder / _MANIFEST)
        for name in new:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).replace(folder / name)
        for name in before.keys() - new.keys():
            (folder / name).unlink(missing_ok=True)
        manifests[1].replace(folder / _MANIFEST)
    for left_by_a_kill in folder.glob(f"{_DRAFT}*/"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)


def _keep_settings_of_format_1(folder: Path) -> None:
    """Once such a folder is copied, not even the times of its files show whether they were edited."""
    manifest, settings, kept = folder / _MANIFEST, folder / "settings.yaml", folder / "settings.earlier.yaml"
    if (
        manifest.exists()
        and json.loads(manifest.read_bytes())["format"] == 1
        and settings.exists()
        and not kept.exists()
    ):
        shutil.copyfile(settings, kept)
