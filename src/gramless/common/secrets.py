"""Passwords in URLs, which must reach the server and nothing else."""

import re
from contextlib import suppress
from urllib.parse import quote, unquote, urlsplit

_HIDDEN = "***"
_QUERY = re.compile(r"\?(?=\w+=)")
_HARMLESS = (
    "host|hostaddr|port|dbname|user|options|application_name|connect_timeout|sslmode|sslrootcert"
    "|sslcert|sslkey|target_session_attrs|channel_binding|client_encoding|gssencmode|service"
    "|region|scheme|endpoint_override|anonymous"
)
"""Settings that are no secret. A password may hold an & of its own, so only these end one."""
_IN_A_SETTING = re.compile(
    r"((?:[?&]\w*(?:password|secret|token|pwd)\w*|(?<![^\s;])(?:password|pwd)\s*)=)"
    rf".*?(?=&(?:{_HARMLESS})=|\Z)",
    re.IGNORECASE | re.DOTALL,
)
_BEFORE_THE_HOST = re.compile(
    # A path has lost one of the two slashes, and a Windows drive is not a user.
    rf"([\w+]{{2,}}:/{{1,2}}[^:/\s]*:|(?<![^\s(])(?![A-Za-z]:[\\/])[\w.@-]+:(?!//|\s))"
    rf"(?:(?!\?(?:{_HARMLESS})=).)*(?=@)",
    re.DOTALL,
)
_URL = re.compile(r"([\w+]{2,}:/{1,2})\S+")
_STRAY = re.compile(r"%(?![0-9A-Fa-f]{2})|[#\s]")
"""Characters that a well-formed URL doesn't have before its query."""


def redacted(text: str) -> str:
    """Put asterisks in the place of all that could be a password.

    The text may be a malformed URL, or a message that quotes one, which no parser would take. In
    case of doubt, too much is hidden.
    """
    for pattern in _IN_A_SETTING, _BEFORE_THE_HOST:
        text = pattern.sub(rf"\1{_HIDDEN}", text)
    return text


def without_urls(text: str) -> str:
    """Hide all of each URL but its scheme, as a webhook's secret may be in any part of it."""
    return _URL.sub(rf"\1{_HIDDEN}", text)


def scrubbed(message: str, url: str) -> str:
    """Hide whatever a driver's message quotes of the hidden parts of its URL."""
    whole, shown = unquote(url), unquote(redacted(url))

    def hide(quoted: re.Match[str]) -> str:
        piece = unquote(quoted[1])
        return f'"{_HIDDEN}"' if piece in whole and piece not in shown else quoted[0]

    message = message.replace(url, redacted(url))
    if '"' in whole:  # Nothing then shows where a quotation ends.
        return re.sub(r'".*"', f'"{_HIDDEN}"', message, flags=re.DOTALL)
    return re.sub(r'"([^"]*)"', hide, message)


def split_query(url: str) -> tuple[str, str]:
    """Return a URL without its query, and the query. A lone ? is part of a glob or a password."""
    address, *query = _QUERY.split(url, maxsplit=1)
    return address, "".join(query)


def well_formed(url: str) -> str:
    """Return a well-formed URL as it is, and any other with its password percent-encoded.

    People paste passwords without encoding them. A parser would then take a part of the password
    for the host, and send it there. Such a password runs up to the last @ before the query.
    """
    address, _ = split_query(url)
    pasted = re.fullmatch(r"([\w+]+://[^:/]*:)(.*)(@[^@]*)", address, re.DOTALL)
    if pasted is None or _is_well_formed(address):
        return url
    start, password, end = pasted.groups()
    return start + quote(unquote(password), safe="") + end + url.removeprefix(address)


def _is_well_formed(address: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(address)
        hosts = parts.netloc.rpartition("@")[2].split(",")  # libpq takes a list of them.
        _ = [urlsplit(f"//{host}").port for host in hosts]  # It raises unless each is a number.
        # The path of a database is one name, so a further host can't hide in it.
        second_host = parts.scheme.startswith("postgres") and re.search("@.*[/:]", parts.path)
        stray = _STRAY.search(address[: address.rindex("@")]) or parts.query
        return parts.netloc.count("@") <= 1 and not (second_host or stray)
    return False
