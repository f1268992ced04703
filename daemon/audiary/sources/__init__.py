"""Microphones, streams and files, as 16 kHz mono audio. Importing this loads no audio library.

files, finite:            decode -> convert -> watch                                      -> muting -> items
network (in a child):     decode -> convert -> watch -> live: pacer -> backlog -> cutouts -> muting -> items
microphone (in a child):            convert -> watch -> live: pacer -> backlog -> cutouts -> muting -> items
"""

from audiary.settings.sources import SourceSettings
from audiary.sources.items import Source


def open_source(settings: SourceSettings) -> Source:
    """Capture starts when the source is iterated. A missing file is an `AudiaryError`; a missing device goes down."""
    if settings.kind in ("file", "stdin"):
        from audiary.sources.finite import FiniteSource

        return FiniteSource(settings)

    from audiary.sources.live import LiveSource

    if settings.kind == "url":
        from audiary.sources.network import NetworkCapture

        return LiveSource(settings, NetworkCapture(settings))

    from audiary.sources.microphone import MicrophoneCapture

    return LiveSource(settings, MicrophoneCapture(settings))
