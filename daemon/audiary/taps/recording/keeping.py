"""The one way by which audio reaches the disk."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from audiary.errors import AudiaryError
from audiary.shelf import Kind, Pcm, Shelf
from audiary.taps.recording import speech

if TYPE_CHECKING:
    from audiary.station.station import Listener

log = logging.getLogger(__name__)


class Keeper:
    """Writes a source's audio under the speech rule. A failure is logged, once until something is written again."""

    def __init__(self, listener: "Listener", state: Path, kind: Kind) -> None:
        self.shelf = Shelf(state, kind)
        self._listener, self._kind = listener, kind
        self._warned = False
        if not listener.settings.clips.keep_speech:
            try:
                speech.detector()
            except AudiaryError as error:
                self._warn(error)

    def keep(self, start: float, pcm: Pcm, sound: int | None) -> Path | None:
        """`start` is in seconds of the stream. None if the audio was withheld or could not be written."""
        listener = self._listener
        try:
            if not len(pcm) or (not listener.settings.clips.keep_speech and speech.holds_speech(pcm)):
                return None
            path = self.shelf.put(listener.name, listener.clock.utc(start), pcm, sound)
        except (AudiaryError, OSError) as error:
            self._warn(error)
            return None
        self._warned = False
        return path

    def _warn(self, error: Exception) -> None:
        if not self._warned:
            log.warning("%s: no %s are saved. %s", self._listener.name, self._kind, error)
        self._warned = True
