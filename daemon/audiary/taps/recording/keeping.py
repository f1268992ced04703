"""The one way by which audio reaches the disk."""

import logging
from pathlib import Path

from audiary.errors import AudiaryError
from audiary.shelf import Kind, Pcm, Shelf
from audiary.station.tap import TapContext
from audiary.taps.recording import speech

log = logging.getLogger(__name__)


class Keeper:
    """Writes a source's audio under the speech rule. A failure is logged, once until something is written again."""

    def __init__(self, context: TapContext, state: Path, kind: Kind) -> None:
        self.shelf = Shelf(state, kind)
        self._context, self._kind = context, kind
        self._warned = False
        if not context.settings.clips.keep_speech:
            try:
                speech.detector()
            except AudiaryError as error:
                self._warn(error)

    def keep(self, start: float, pcm: Pcm, sound: int | None) -> Path | None:
        """`start` is in seconds of the stream. None if the audio was withheld or could not be written."""
        context = self._context
        try:
            if not len(pcm):
                return None
            if not context.settings.clips.keep_speech and speech.holds_speech(pcm):
                if sound is None:  # an alert's
                    self.shelf.put(context.source, context.clock.utc(start), pcm, None, withheld=True)
                return None
            path = self.shelf.put(context.source, context.clock.utc(start), pcm, sound)
        except (AudiaryError, OSError) as error:
            self._warn(error)
            return None
        self._warned = False
        return path

    def _warn(self, error: Exception) -> None:
        if not self._warned:
            log.warning("%s: no %s are saved. %s", self._context.source, self._kind, error)
        self._warned = True
