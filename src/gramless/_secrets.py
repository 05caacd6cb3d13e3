"""Passwords in URLs, which must reach the server and nothing else."""

import re
from collections.abc import Callable
from urllib.parse import quote, unquote

_IN_A_SETTING = re.compile(r"(?i)(\b\w*(?:password|secret|token|pwd)\w*=)([^&]*)")
# People paste passwords without escaping them, so one runs up to the last @.
_BEFORE_THE_HOST = re.compile(r"(\w:/{1,2}[^:/]*:)(.*)(?=@)", re.DOTALL)


def redacted(text: str) -> str:
    """Replace each password in `text` with asterisks."""
    return _with_passwords(text, lambda _: "***")


def escaped(url: str) -> str:
    """Percent-encode each password, so that no parser takes a part of it for a host or a port."""
    return _with_passwords(url, lambda password: quote(unquote(password), safe=""))


def _with_passwords(text: str, change: Callable[[str], str]) -> str:
    for pattern in _IN_A_SETTING, _BEFORE_THE_HOST:
        text = pattern.sub(lambda match: match[1] + change(match[2]), text)
    return text
