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
        # Audiary is not on PyPI, so its bare name could fetch a stranger's package.
        raise AudiaryError(
            f"{user} needs the {extra} extra. In a clone of Audiary, run: "
            f"pipx install --force '.[{extra}]' (or, if you used pip: pip install '.[{extra}]')"
        ) from None
