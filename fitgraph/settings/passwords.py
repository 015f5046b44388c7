"""Keeps secrets out of what is stored or shown. Of a URL, only the parts that are known to be safe are kept."""

import os
import re
from urllib.parse import unquote, unquote_plus

from ..core.errors import InputError

_PREFIX = "FITGRAPH_DB_"
_REFERENCE = re.compile(r"\$\{(\w+)\}")
_HOST = r"(?: [\w.${}\\+-]* | \[ [\da-f:]+ \] ) (?: : (?: \d* | \$\{\w+\} ) )?"
_URL = re.compile(
    rf"""
    (?P<scheme> [\w+:.${{}}-]+ :// )
    (?: (?P<user> (?: (?!%3A) [^:/?;=] )* ) (?: : (?P<password> .* ) )? @ )?
    (?P<place>
        (?<=://) / (?: (?![;&]\w+=) [^?] )*  # a file, whose path may hold nearly anything
        | {_HOST} (?: , {_HOST} )* (?: / [^?;&=@]* )?
    )
    (?: \? (?P<options> [^@]* ) )?
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_OPTION_BEFORE_AT = re.compile(r"[?;]\w+=.*@", re.DOTALL)
_FILE_SCHEMES = ("sqlite", "duckdb", "file")
_MAY_HOLD_LOGIN = re.compile(r"[?;\s]\w+\s*=|[:/].*@")  # as in "host=db password=x" or "scott/tiger@db"
_TABLE_FILE = re.compile(r"\.(csv|tsv|txt|parquet|pq|feather|jsonl?|xls.?|ods|gz|bz2|xz|zip)$", re.IGNORECASE)
_SAFE_VALUE = re.compile(r"[\w .,+/:${}()\\-]*")
# Options of the common drivers that say where or how to connect, and never who may.
_SAFE_OPTIONS = frozenset({
    "account", "application_name", "authentication", "authenticator", "cache", "catalog", "charset", "client_encoding",
    "connect_timeout", "database", "dbname", "driver", "encrypt", "host", "http_path", "immutable", "location",
    "mode", "port", "protocol", "region", "role", "schema", "secure", "service", "service_name", "ssl", "ssl_ca",
    "sslcert", "sslmode", "sslrootcert", "target_session_attrs", "timeout", "trusted_connection",
    "trustservercertificate", "unix_socket", "uri", "user", "warehouse",
})  # fmt: skip


def _parts(url: str) -> re.Match[str] | None:
    """None where nobody can tell where the login ends."""
    parts = None if _OPTION_BEFORE_AT.search(url) else _URL.fullmatch(url)
    has_settings_for_a_path = parts and re.search("[=@]", parts["place"]) and not url.startswith(_FILE_SCHEMES)
    return None if has_settings_for_a_path else parts


def is_connection_string(data: str) -> bool:
    """Whether `data`, which is no URL, may hold a login and is not plainly a path."""
    if not _MAY_HOLD_LOGIN.search(data) or _TABLE_FILE.search(data):
        return False
    return not os.path.exists(os.path.expanduser(os.path.expandvars(data)))  # noqa: PTH110, PTH111  (Path's may raise)


def split_secrets(data: str) -> tuple[str, dict[str, str]]:
    """`data` with a reference to a variable for each part that may be secret, and those variables' values."""
    secrets: dict[str, str] = {}

    def reference(name: str, value: str) -> str:
        if not value or _REFERENCE.fullmatch(value):
            return value
        variable = _PREFIX + name.upper()
        while secrets.setdefault(variable, value) != value:
            variable += "_"
        return f"${{{variable}}}"

    def option(text: str) -> str:
        if not (named := re.fullmatch(r"([\w.-]+)=(.*)", text, re.DOTALL)):
            return reference("option", text)
        name, value = named.groups()
        if name.lower() in _SAFE_OPTIONS and _SAFE_VALUE.fullmatch(unquote_plus(value)):
            return text
        return name + "=" + reference(re.sub(r"\W", "_", name), value)

    if "://" not in data:
        return reference("url", data) if is_connection_string(data) else data, secrets
    if not (url := _parts(data)):
        return reference("url", data), secrets
    login = ""
    if url["user"] is not None:
        # A web address often has a token where a database has a user's name.
        user = reference("user", url["user"]) if url["scheme"].lower().startswith("http") else url["user"]
        login = user + ("" if url["password"] is None else ":" + reference("password", url["password"])) + "@"
    options = "" if url["options"] is None else "?" + "&".join(map(option, re.split(r"&(?=[\w.-]+=)", url["options"])))
    return url["scheme"] + login + url["place"] + options, secrets


def without_secrets(data: str) -> str:
    return split_secrets(data)[0]


def public_address(address: str) -> str:
    """A server's address without its login and options."""
    if "://" not in address:
        return address
    if not (url := _parts(address)):
        return without_urls(address)
    return url["scheme"] + url["place"]


def without_urls(message: str) -> str:
    """A message that quotes what was typed, up to where a URL's or a connection string's secrets could begin."""
    return re.sub(r"(://|[?;\s]\w+=).*", r"\1...", message, flags=re.DOTALL)


def expand(data: str) -> str:
    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"data refers to ${{{match[1]}}}, which is not set in the environment.")
        return os.environ[match[1]]

    return _REFERENCE.sub(look_up, data)


def scrub(message: str, url: str) -> str:
    """A driver's message about the URL, with no secret in it."""
    secrets = [*split_secrets(expand(url))[1].values(), *(os.environ[name] for name in _REFERENCE.findall(url))]
    secrets += [decode(secret) for secret in secrets for decode in (unquote, unquote_plus)]
    # A driver quotes single settings of a connection string, and the tail of a password that has an unescaped @.
    pieces = [piece for secret in secrets for piece in re.split(r"[@;&=:/?\s{}]", secret)]
    for secret in sorted(filter(None, {*secrets, *pieces}), key=len, reverse=True):
        # A short one would also turn up inside ordinary words.
        pattern = re.escape(secret) if len(secret) > 3 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        message = re.sub(pattern, "***", message)
    return message
