"""`audiary.analyze`."""

import logging
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn, get_args

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from audiary.analysis.ahead import read_ahead
from audiary.analysis.importing import Import
from audiary.analysis.jobs import Method
from audiary.analysis.plan import Recording, plan
from audiary.analysis.ticks import Item, Needs, to_ticks
from audiary.errors import AudiaryError
from audiary.journal.writer import Journal
from audiary.settings import Settings
from audiary.sources.convert import Converter
from audiary.sources.items import Audio
from audiary.timeline import Timeline

log = logging.getLogger(__name__)

SOURCE = "recordings"


def analyze(
    audio: str | PathLike[str] | NDArray[Any],
    rate: int | None = None,
    *,
    settings: Settings | None = None,
    method: Method = "online",
) -> Timeline:
    """Find the sounds, episodes, scenes and alerts in a file, a folder of files, or an array. Nothing is stored.

    An array needs its `rate`. It holds floats within ±1 or integer PCM. If it has two axes, the longer is time.
    The method "papers" is the published one, which takes up to three hours of audio.
    """
    settings = settings or Settings()
    if method not in get_args(Method):
        raise AudiaryError(f"There is no method {method!r}; give {' or '.join(map(repr, get_args(Method)))}.")
    shift = settings.source(SOURCE).shift_hertz
    if isinstance(audio, str | PathLike):
        recordings = plan(
            [Path(audio)], start=None, zone=settings.zone, dated=False, shift=shift, fail=_raise, warn=log.warning
        )
    elif rate is None:
        raise AudiaryError("An array needs its sample rate, as in analyze(samples, 48000)")
    else:
        recordings = [Recording(Path("array"), None, None)]

    def read(needs: Needs) -> Iterator[tuple[Recording, Iterator[Item]]]:
        if isinstance(audio, str | PathLike):
            return zip(recordings, read_ahead(recordings, needs, cores=1), strict=True)
        return zip(recordings, [to_ticks(_read_array(np.asarray(audio), int(rate or 0), shift), needs)], strict=True)

    if method == "papers":
        from audiary.analysis.papers import Whole, check_headers

        check_headers(recordings)
        whole = Whole(SOURCE, settings, None, log.warning)
        for recording, items in read(whole.needs):
            whole.add(recording, items)
        return whole.finish().timeline
    with Journal(None) as journal, threadpool_limits(1):
        job = Import(settings.source(SOURCE), settings, journal, None)
        job.expect(recordings)
        for recording, items in read(job.needs):
            job.add(recording, items)
        return job.finish()


def _read_array(samples: NDArray[Any], rate: int, shift: int) -> Iterator[Audio]:
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu":
        raise AudiaryError("Audio must be numbers, with an axis for time and perhaps one for channels.")
    if not 1000 <= rate <= 768_000:
        raise AudiaryError(f"{rate} is no sample rate; give the samples in a second, such as 48000.")
    if shift >= rate / 2:
        raise AudiaryError(f"At a sample rate of {rate} Hz there is nothing above the shift of {shift} Hz.")
    channels = np.atleast_2d(samples.T if samples.shape[0] > samples.shape[-1] else samples)
    converter, size = Converter(shift), 10 * rate
    for first in range(0, channels.shape[1] if samples.size else 0, size):
        yield Audio.of(converter.convert(channels[:, first : first + size], rate))
    yield Audio.of(converter.flush())


def _raise(message: str) -> NoReturn:
    raise AudiaryError(message)
