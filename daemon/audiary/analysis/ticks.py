"""From a recording to its ticks. This needs nothing but the file, so it can run in any process."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from audiary.analysis.plan import Recording
from audiary.settings.sources import SourceSettings
from audiary.sources.files import read_file
from audiary.sources.items import Audio, Lost, Notice, Samples
from audiary_pipeline.arrays import Floats
from audiary_pipeline.features.ticks import Tracks, mend_edge
from audiary_pipeline.units import RATE

LOSSLESS = frozenset({".aif", ".aiff", ".bwf", ".flac", ".rf64", ".w64", ".wav", ".wave", ".wv"})
EDGE_TICKS = 2  # at each end of a compressed file, that its encoder's delay and padding may reach


class Needs(NamedTuple):
    """Whether the audio itself is wanted too."""

    samples: bool = False  # in each block, for taps
    tick_samples: bool = False  # in each tick's row, for an engine with a model


class Block(NamedTuple):
    ticks: Floats  # as `Tracks` makes them
    length: int  # of the samples that were taken
    samples: "Samples | None" = None


Item = Block | Lost | Notice


def size(item: Item) -> int:
    """About how many bytes it holds."""
    arrays = (item.ticks, item.samples) if isinstance(item, Block) else ()
    return 200 + sum(array.nbytes for array in arrays if array is not None)


def read_ticks(recording: Recording, needs: Needs, skip: float = 0.0) -> Iterator[Item]:
    """All that follows the first `skip` seconds."""
    items = read_file(recording.path, SourceSettings(shift_hertz=recording.shift) if recording.shift else None)
    ticks = to_ticks(_after(items, round(skip * RATE)) if skip else items, needs)
    return ticks if recording.path.suffix.lower() in LOSSLESS else _with_mended_edges(ticks)


def _after(items: Iterable[Audio | Lost | Notice], skip: int) -> Iterator[Audio | Lost | Notice]:
    for item in items:
        if isinstance(item, Notice) or skip <= 0:
            yield item
        elif isinstance(item, Audio):
            if skip < len(item.samples):
                yield item.part(skip, len(item.samples))
            skip -= len(item.samples)
        elif (skip := skip - round(item.seconds * RATE)) < 0:
            yield Lost(-skip / RATE, item.reason)


def to_ticks(items: Iterable[Audio | Lost | Notice], needs: Needs) -> Iterator[Item]:
    front_end = Tracks(with_samples=needs.tick_samples)
    held: Block | None = None  # until it is known whether the last tick joins it, which spares the engine a call
    for item in chain(items, [None]):
        if isinstance(item, Audio):
            if held:
                yield held
            held = Block(
                front_end.push(item.samples, item.channels), len(item.samples), item.samples if needs.samples else None
            )
            continue
        if held:
            ended = not isinstance(item, Notice)
            yield held._replace(ticks=np.concatenate([held.ticks, front_end.flush()])) if ended else held
            held = None if ended else Block(held.ticks[:0], 0)
        if item:
            yield item


def _with_mended_edges(items: Iterable[Item]) -> Iterator[Item]:
    """An encoder puts silence before and after the audio, and the steps between the two must not pass for sounds.

    Ticks that may be the last are held back until more come.
    """
    held, begun = None, False
    for item, following in pairwise(chain(items, [None])):
        if not isinstance(item, Block):
            assert item
            yield item
            continue
        if held is not None and held.shape[1] != item.ticks.shape[1]:  # the count of channels changed
            yield Block(held, 0)
            held = None
        ticks = item.ticks if held is None else np.concatenate([held, item.ticks])
        if not begun and len(ticks) > EDGE_TICKS:
            mend_edge(ticks[:EDGE_TICKS], ticks[EDGE_TICKS])
            begun = True
        if following is None or isinstance(following, Lost):
            if len(ticks) > EDGE_TICKS:
                mend_edge(ticks[-EDGE_TICKS:], ticks[-EDGE_TICKS - 1])
            held = None
        else:
            ticks, held = ticks[: -EDGE_TICKS - 1], ticks[-EDGE_TICKS - 1 :]
        yield item._replace(ticks=ticks)
