"""Keeps the passwords in URLs out of everything that is stored or shown."""

import os
import re
from urllib.parse import unquote

from .errors import InputError

VARIABLE = "FITGRAPH_DB_PASSWORD"
_REFERENCE = re.compile(r"\$\{(\w+)\}")
_AFTER_USER = re.compile(r"://[^/:\s]*:(.+)@")
_AS_OPTION = re.compile(r"\b(?:password|passwd|pwd|secret|token)(?:=|%3D)([^&;]+)", re.IGNORECASE)


def _matches(url: str) -> list[re.Match[str]]:
    if "://" not in url:
        return []
    found = [*_AFTER_USER.finditer(url), *_AS_OPTION.finditer(url)]
    return [match for match in found if not _REFERENCE.fullmatch(match[1])]


def passwords(url: str) -> list[str]:
    return [match[1] for match in _matches(url)]


def without_password(url: str) -> str:
    """The URL with a reference to an environment variable where its password stood."""
    while found := _matches(url):
        url = f"{url[: found[0].start(1)]}${{{VARIABLE}}}{url[found[0].end(1) :]}"
    return url


def expand(data: str) -> str:
    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"data refers to ${{{match[1]}}}, which is not set in the environment.")
        return os.environ[match[1]]

    return _REFERENCE.sub(look_up, data)


def scrub(message: str, url: str) -> str:
    """A driver's message about the URL, with no secret in it."""
    secrets = passwords(expand(url))
    # A driver that misreads an unescaped @ quotes the password's tail as the host.
    pieces = [piece for secret in secrets for piece in (secret, unquote(secret), *secret.split("@"))]
    hidden = [*pieces, *(os.environ[name] for name in _REFERENCE.findall(url))]
    for secret in sorted(filter(None, hidden), key=len, reverse=True):
        message = message.replace(secret, "***")
    return message
