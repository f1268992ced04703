"""From a recording to its ticks. This needs nothing but the path, so it can run in any process."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from audiary.sources.files import read_file
from audiary.sources.items import Audio, Gap, Notice, Samples
from audiary_pipeline.arrays import Floats
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.units import RATE


class Block(NamedTuple):
    ticks: Floats
    length: int  # of the samples that were taken
    samples: "Samples | None" = None


Item = Block | Gap | Notice


def size(item: Item) -> int:
    """About how many bytes it holds."""
    arrays = (item.ticks, item.samples) if isinstance(item, Block) else ()
    return 200 + sum(array.nbytes for array in arrays if array is not None)


def read_ticks(path: Path, keep_samples: bool = False) -> Iterator[Item]:
    return to_ticks(read_file(path), keep_samples)


def read_rest(path: Path, seconds: float, keep_samples: bool = False) -> Iterator[Item]:
    """What follows a recording's first `seconds`."""
    return to_ticks(_after(read_file(path), round(seconds * RATE)), keep_samples)


def _after(items: Iterable[Audio | Gap | Notice], skip: int) -> Iterator[Audio | Gap | Notice]:
    for item in items:
        if isinstance(item, Notice) or skip <= 0:
            yield item
        elif isinstance(item, Audio):
            if skip < len(item.samples):
                yield Audio(item.samples[skip:])
            skip -= len(item.samples)
        elif (skip := skip - round(item.seconds * RATE)) < 0:
            yield Gap(-skip / RATE, item.reason)


def to_ticks(items: Iterable[Audio | Gap | Notice], keep_samples: bool = False) -> Iterator[Item]:
    front_end = FrontEnd()
    for item in items:
        if isinstance(item, Audio):
            yield Block(front_end.push(item.samples), len(item.samples), item.samples if keep_samples else None)
            continue
        if isinstance(item, Gap):
            yield Block(front_end.flush(), 0)
        yield item
    yield Block(front_end.flush(), 0)
