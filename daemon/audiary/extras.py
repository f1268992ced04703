"""Libraries that only some users install."""

from collections.abc import Iterator
from contextlib import contextmanager

from audiary.errors import AudiaryError


@contextmanager
def needs_extra(extra: str, user: str) -> Iterator[None]:
    """Around the import of what the `user`, a setting or an option, needs."""
    try:
        yield
    except ImportError:
        raise AudiaryError(f"{user} needs an extra. Install it with: pip install 'audiary[{extra}]'") from None
