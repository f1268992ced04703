"""One HTTP request to a user's URL. It follows no redirect, which would hand the headers to another host."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from typing import Any
from urllib.request import getproxies

import httpx

from audiary.errors import AudiaryError
from audiary.settings.integrations import Receiver
from audiary.views.integrations.courier import Undelivered, cause, tls_context

TIMEOUT = 10.0
HOME_DOMAINS = (".local", ".localhost", ".localdomain", ".lan", ".home", ".home.arpa", ".internal")


class Caller:
    def __init__(self, receiver: Receiver, title: str) -> None:
        for library in ("httpx", "httpcore"):
            logging.getLogger(library).setLevel(logging.WARNING)  # below this they log URLs and headers
        self._tls = tls_context(receiver.ca_file)
        try:
            self._url = httpx.URL(receiver.url.strip())
            self._host = self._url.host
        except (httpx.InvalidURL, ValueError):
            raise AudiaryError(f"{title} has no valid URL. In a password, write / as %2F and # as %23.") from None

    @contextmanager
    def call(self, method: str, **request: Any) -> Iterator[httpx.Response]:
        """The response's body is not yet read. Raises `Undelivered` if there is none."""
        proxied = bool(getproxies().keys() - {"no"}) and not _resolves_near(self._host)
        try:
            client = httpx.Client(verify=self._tls, timeout=TIMEOUT, trust_env=proxied)
        except (httpx.InvalidURL, ValueError, ImportError):
            raise Undelivered("the environment's proxy cannot be used; see https_proxy and all_proxy") from None
        try:
            with client, client.stream(method, self._url, **request) as response:
                yield response
        except (httpx.HTTPError, UnicodeError) as error:
            raise Undelivered(cause(error)) from None


def is_near(host: str) -> bool:
    """Whether this name or address is of this machine or its own network, which a proxy may be unable to reach."""
    try:
        return not ip_address(host).is_global
    except ValueError:
        name = host.lower().rstrip(".")
        return "." not in name or name.endswith(HOME_DOMAINS)


def _resolves_near(host: str) -> bool:
    with suppress(OSError, UnicodeError):  # behind a proxy, only the proxy may know the outside's names
        return is_near(host) or any(is_near(str(found[4][0])) for found in socket.getaddrinfo(host, None))
    return False
