import io
import os
from pathlib import Path

from audiary.cli.lookup import Sound, sound_id
from audiary.cli.options import State
from audiary.errors import AudiaryError
from audiary.journal import moments
from audiary.journal.reader import Reader
from audiary.shelf import at_full_level
from audiary.state import default_state
from audiary.views.playback import clip_wav, example_wav


def play(
    sound: Sound | None = None,
    /,
    *,
    occurrence: int | None = None,
    example: int = 1,
    save: Path | None = None,
    state: State = None,
) -> None:
    """Play an example of a sound, or one occurrence.

    Parameters
    ----------
    occurrence
        An occurrence's id, in place of a sound.
    example
        Which example: 1, 2 or 3.
    save
        Write it to this new WAV file instead, speech or not.
    """
    state = state or default_state()
    if (sound is None) == (occurrence is None):
        raise AudiaryError("Give either a sound, or --occurrence with an occurrence's id.")
    wav = _occurrence(state, occurrence or 0) if sound is None else _example(state, sound, example)
    play_or_save(wav, save)


def play_or_save(wav: bytes, save: Path | None) -> None:
    if not save:
        _play(wav)
    elif save.suffix.lower() != ".wav":
        raise AudiaryError(f"The audio is a WAV file, so call it {save.stem or 'example'}.wav.")
    elif save.exists():
        raise AudiaryError(f"{save} exists already. Give a new name.")
    else:
        with open(save, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(wav)


def _example(state: Path, sound: str, example: int) -> bytes:
    if not (found := Reader(state).sound(id := sound_id(sound, state))):
        raise AudiaryError(f"There is no sound {id}. `audiary sounds` lists them.")
    if not (wav := example_wav(state, found.id, example - 1)):
        raise AudiaryError(
            f"There is no example {example} of sound {found.id}. Examples stay in memory while the daemon runs, unless "
            "`save = true` under [examples] keeps them; an imported sound is played from its original file."
        )
    return wav


def _occurrence(state: Path, id: int) -> bytes:
    found = moments.occurrence(Reader(state), id)
    if not (wav := clip_wav(state, found.source, found.start, found.end)):
        raise AudiaryError(
            f"No audio is kept of occurrence {id}. Only the latest ones stay in the daemon's memory; the others are "
            "played from a clip, a saved example or an imported recording."
        )
    return wav


def _play(wav: bytes) -> None:
    import soundfile
    import soxr

    advice = "Use --save FILE.wav, or the web page."
    try:
        import sounddevice
    except OSError:
        raise AudiaryError(f"Playing needs PortAudio (libportaudio2). {advice}") from None
    samples, rate = soundfile.read(io.BytesIO(wav), dtype="float32")
    try:
        own_rate = sounddevice.query_devices(kind="output")["default_samplerate"]  # many refuse 16 kHz
        samples = soxr.resample(at_full_level(samples), rate, own_rate)
        sounddevice.play(samples, own_rate, blocking=True)
    except sounddevice.PortAudioError as error:
        raise AudiaryError(f"Cannot play on this machine ({error}). {advice}") from None
