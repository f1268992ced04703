"""The `[web]` table of the settings."""

import re
from typing import Annotated

from msgspec import Meta

from audiary.errors import AudiaryError
from audiary_pipeline.settings import Section

NAME = re.compile(r"(?P<scheme>https?://)?(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?P<port>:\d{1,5})?/?", re.ASCII)


class WebSettings(Section, frozen=True):
    enabled: bool = True
    host: Annotated[str, Meta(min_length=1)] = "127.0.0.1"  # the address to listen on; an empty one would mean all
    port: Annotated[int, Meta(ge=0, le=65535)] = 8747  # if it is 0 or busy, any free one
    names: tuple[str, ...] = ()  # other host names that the page is reached by, such as a proxy's, or their addresses

    def __post_init__(self) -> None:
        self._parsed()

    @property
    def hosts(self) -> list[str]:
        return [name["host"] for name in self._parsed()]

    @property
    def proxies(self) -> list[str]:
        """The page's address under each name. A proxy is taken to speak HTTPS unless its name says otherwise."""
        return [f"{name['scheme'] or 'https://'}{name['host']}{name['port'] or ''}/" for name in self._parsed()]

    def _parsed(self) -> list[re.Match[str]]:
        found = {name: NAME.fullmatch(name.strip().lower()) for name in self.names}
        if wrong := [name for name in found if not found[name]]:
            raise AudiaryError(f'{wrong[0]!r} is not like "audiary.example" or "https://audiary.example:8443"')
        return [name for name in found.values() if name]
