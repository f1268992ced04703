"""Keeping the passwords and tokens of URLs out of everything that is shown or stored.

A token can stand anywhere in a path or query and look like any word, so only the scheme, host and port are shown.
"""

import os
import re

from audiary.text import readable

URL = re.compile(r"([a-z][a-z0-9+.-]*)://(.*)", re.IGNORECASE | re.DOTALL)
_MISTYPED = re.compile(
    r"\b(https?|rt[sm]ps?)(:|//)|:.*@|\?.*=|^[\w.-]*[a-z.][\w.-]*:\d+[/?]|^\d+(\.\d+){3}/", re.IGNORECASE | re.DOTALL
)
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+)(:\d{1,5})?(?=$|[/?#])", re.IGNORECASE)


def address(url: str) -> str:
    """The host and port, or nothing if they cannot be told from a password or token."""
    rest = url.partition("://")[2]
    authority = re.split(r"[/?#]", rest, maxsplit=1)[0]
    if "@" in rest[len(authority) :]:  # either a password that holds a slash, or a token that holds an @
        return ""
    host = _HOST.match(authority.rpartition("@")[2])
    return host[0] if host else ""


def is_mistyped_url(input: str) -> bool:
    return not URL.match(input.strip()) and bool(_MISTYPED.search(input)) and not os.path.exists(input)


def redact(input: str) -> str:
    """An input as it may be shown: a URL loses all but its scheme, host and port, and anything else is unchanged."""
    url = URL.match(input.strip())
    if not url:
        return "a URL" if is_mistyped_url(input) else readable(input)
    host = address(url[0])
    more = "" if url[2].rstrip("/") == host else "/..." if host else "..."
    return f"{url[1]}://{host}{more}"
