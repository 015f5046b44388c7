"""Which of the requested families suit the table."""

from ..core.errors import InputError, OpenTaskError
from ..core.findings import Finding
from ..families.base import Family
from ..families.registry import FAMILIES
from ..families.spaces.modifiers import MODIFIERS
from ..families.spaces.requests import LINK, Request
from ..tables.dataset import Dataset


def check_requests(requests: list[Request], data: Dataset) -> tuple[list[Request], list[Finding]]:
    """The requests that suit the table. One that the user named and that does not suit is refused."""
    kept, findings = [], []
    for request in requests:
        family = request.family
        if not family.suits(data.classes):
            if request.named:
                raise _wrong_task(family, data)
        elif not (objection := _objection(request, data)):
            kept.append(request)
        elif request.named:
            raise InputError(f"Family {family.name!r} cannot run: {objection}.")
        else:
            findings.append(Finding("family_left_out", f"{family.name} is left out: {objection}."))
    return kept, findings


def _wrong_task(family: Family, data: Dataset) -> InputError:
    message = f"Family {family.name!r} does not suit a {data.target.task} task"
    if family.estimator is None:
        only_for_it = (other for other in FAMILIES.values() if other.regression != other.classification)
        others = [other.name for other in only_for_it if other.by_default and other.suits(data.classes)]
        message += f"; use {' or '.join(others)}"
    return OpenTaskError(f"{message}, or set task.") if data.target.could_be_either else InputError(f"{message}.")


def _objection(request: Request, data: Dataset) -> str | None:
    family, given = request.family, request.given
    if family.takes_frame and (modifiers := [name for name in MODIFIERS if name in given]):
        return f"{' and '.join(modifiers)} would need prepared columns, and it takes the raw ones"
    wants_logarithm = family.takes_link and "log" in given.get(LINK.name, ())
    if wants_logarithm and (data.classes or data.y.min() < 0):
        return "link log needs a numeric target that is never negative"
    return family.objection(given, data.weights is not None) or family.unavailable()
