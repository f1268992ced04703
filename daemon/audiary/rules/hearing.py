"""What rules ask of the engine beyond its events."""

from collections.abc import Collection

from audiary_pipeline.engine import Engine
from audiary_pipeline.events import Occurrence


def open_occurrence(engine: Engine) -> Occurrence[float] | None:
    """The occurrence that goes on, as far as it surely does."""
    spans = engine._sounds.spans
    return spans.occurrence(spans.open) if spans.open and spans.open.shown else None


def last_heard(engine: Engine, sounds: Collection[int], before: float) -> float:
    """When any of these sounds was last heard before then, as an occurrence or as the background. 0 if never."""
    catalogue = engine._sounds.catalogue
    settled = [catalogue[id].last_heard for id in sounds if id in catalogue]
    recent = [span.end for span in engine._spans() if span.sound in sounds and span.start < before]
    return min(max([0.0, *settled, *recent]), before)
