"""The `[web]` table of the settings."""

from typing import Annotated

from msgspec import Meta

from audiary_pipeline.settings import Section


class WebSettings(Section, frozen=True):
    enabled: bool = True
    host: Annotated[str, Meta(min_length=1)] = "127.0.0.1"  # the address to listen on; an empty one would mean all
    port: Annotated[int, Meta(ge=0, le=65535)] = 8747  # if it is 0 or busy, any free one
    names: tuple[str, ...] = ()  # other host names that the page is reached by, such as a proxy's
