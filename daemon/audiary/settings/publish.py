"""The `[publish]` table of the settings."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from audiary_pipeline.settings import Section

KEY = re.compile(r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")


def is_key(text: str) -> bool:
    """As opposed to the path of a file that holds one."""
    return bool(KEY.fullmatch(text)) and not text.endswith((".key", ".key_secret")) and not os.path.exists(text)


class PublishSettings(Section, frozen=True):
    endpoints: tuple[str, ...] = ()  # besides the private one; tcp://HOST:PORT also takes requests on PORT + 1
    secret_key: str | None = None  # the daemon's key file from `audiary keys`; with it, tcp endpoints use CURVE
    allowed_clients: tuple[str, ...] = ()  # public keys, or files that hold one

    def located(self, locate: Callable[[str], Path]) -> Self:
        """With the whole path of each key file."""

        def whole(text: str) -> str:
            return text if is_key(text) else str(locate(text))

        clients = tuple(map(whole, self.allowed_clients))
        return replace(self, secret_key=self.secret_key and whole(self.secret_key), allowed_clients=clients)
