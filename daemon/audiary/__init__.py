"""Audiary finds the sounds and scenes of a place. `analyze` reads recordings, and `listen` follows a daemon.

Each name is imported when it is first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from audiary.analysis.api import analyze
    from audiary.client import listen
    from audiary.errors import AudiaryError
    from audiary.settings import Settings, load_settings
    from audiary.timeline import Timeline

__all__ = ["AudiaryError", "Settings", "Timeline", "analyze", "listen", "load_settings"]

_MODULES = {
    "AudiaryError": "errors",
    "Settings": "settings",
    "Timeline": "timeline",
    "analyze": "analysis.api",
    "listen": "client",
    "load_settings": "settings",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'audiary' has no attribute {name!r}")
    return getattr(import_module(f"audiary.{_MODULES[name]}"), name)
