"""Tells what kind of failure a request to a server met, from the chain of errors that its client raised."""

import re
from collections.abc import Iterator

lazy from mlflow.exceptions import MlflowException
lazy from requests import RequestException
lazy from sqlalchemy.exc import OperationalError

from ..core.errors import is_disk_full

_BUSY = (429, 502, 503, 504)
# MLflow reports the failures of a download as text, without their causes.
_DOWNLOAD_FAILED = "failures occurred while downloading"
_DOWNLOAD_OUTAGE = re.compile(
    r"\b(429|50[234]) (error resp|\w+ Error)|Connection(Error|Reset| broken| aborted)|timed out"
)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def is_untrusted(error: BaseException) -> bool:
    return any("CERTIFICATE_VERIFY_FAILED" in str(link) for link in _chain(error))


def is_outage(error: BaseException) -> bool:
    """Whether the same request to MLflow may succeed later."""
    if is_untrusted(error) or any(map(is_disk_full, _chain(error))):
        return False
    for link in _chain(error):
        if isinstance(link, RequestException):
            return link.response is None or link.response.status_code >= 500
        if isinstance(link, ConnectionError | TimeoutError):
            return True
        if isinstance(link, OperationalError):
            return "sqlite" not in type(link.orig).__module__ or "locked" in str(link)
        if isinstance(link, MlflowException) and _DOWNLOAD_FAILED in str(link):
            return bool(_DOWNLOAD_OUTAGE.search(str(link)))
        if isinstance(link, MlflowException) and link.get_http_status_code() in _BUSY:
            return "sqlite3" not in str(link) or "locked" in str(link)
    return False
