"""From a recording to its ticks. This needs nothing but the path, so it can run in any process."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from audiary.sources.files import read_file
from audiary.sources.items import Audio, Gap, Notice, Samples
from audiary_pipeline.features.layout import Floats
from audiary_pipeline.features.ticks import FrontEnd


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
