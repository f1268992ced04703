"""What a user says about a source."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta
from msgspec.structs import replace

from audiary.errors import AudiaryError
from audiary.redacting import URL, address, is_mistyped_url, redact
from audiary_pipeline.settings import Section

__all__ = ["AUDIO_SUFFIXES", "CARD", "Place", "SourceSettings", "gathered", "named", "redact", "slug"]

Kind = Literal["microphone", "url", "stdin", "file"]
RawFormat = Literal["u8", "s16le", "s16be", "s24le", "s32le", "f32le", "mulaw", "alaw"]

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps")
AUDIO_SUFFIXES = frozenset(
    ".3gp .aac .ac3 .aif .aifc .aiff .amr .ape .au .avi .bwf .caf .flac .flv .m4a .m4b .m4v .mka .mkv .mov .mp2 .mp3 "  # noqa: SIM905
    ".mp4 .mpeg .mpg .mts .oga .ogg .opus .rf64 .ts .w64 .wav .wave .webm .wma .wmv .wv".split()
)
NAME_LENGTH = 48
MOST_ROOMS = 12
HIGHEST_SHIFT = 380_000  # hertz: the top band at the highest sample rate
CARD = re.compile(r"\(hw:\d+,\d+\)")  # the part of an ALSA name that changes at a reboot


class SourceSettings(Section, frozen=True):
    input: str = "default"  # part of a microphone's name, a URL, a file, or "-". May hold a secret: show `shown`
    name: str = ""  # a slug; `named` fills it in
    place: str | None = None  # sources with the same one are its rooms
    format: RawFormat | None = None  # for raw PCM, which has no header to say this, its rate and its channels
    rate: Annotated[int, Meta(ge=1000, le=768_000)] = 16_000
    channels: Annotated[int, Meta(ge=1, le=64)] = 1
    shift_hertz: Annotated[int, Meta(ge=0, le=HIGHEST_SHIFT)] = 0  # the 8 kHz from here up are analysed, as for bats
    calibration_db: Annotated[float, Meta(ge=-200, le=200)] | None = None  # None: the engine's own setting
    verify_tls: bool = True  # off for a camera with a self-signed certificate
    stall_seconds: Annotated[float, Meta(ge=0.5, le=300)] = 5.0  # down after this long with no samples
    mute_seconds: Annotated[float, Meta(ge=1, le=86_400)] = 30.0  # muted after this much digital silence

    def __post_init__(self) -> None:
        if self.name and self.name != slug(self.name):
            advice = slug(redact(self.name)) or "kitchen"
            raise AudiaryError(f"A source's name is lower-case letters, digits and hyphens, such as '{advice}'.")
        if self.place is not None and not slug(self.place):
            raise AudiaryError('A place needs a name with a Latin letter or a digit in it, such as "home".')
        if not self.input.strip():  # an unset variable, which would be part of every microphone's name
            raise AudiaryError('A source is empty. Give a microphone, a URL or a file, or "default".')
        url = URL.match(self.input.strip())
        if (url and url[1].lower() not in SCHEMES) or is_mistyped_url(self.input):
            raise AudiaryError(f"Cannot listen to {self.shown}: it must start with {'://, '.join(SCHEMES)}://.")

    def __repr__(self) -> str:
        return f"SourceSettings(name={self.name!r}, input={self.shown!r})"

    @property
    def shown(self) -> str:
        """The input with no secret in it."""
        return redact(self.input)

    @property
    def kind(self) -> Kind:
        if self.input == "-":
            return "stdin"
        if URL.match(self.input.strip()):
            return "url"
        looks_like_path = self.input.startswith(("/", "./", "../", "~")) or (
            Path(self.input).suffix.lower() in AUDIO_SUFFIXES
        )
        is_file = os.path.exists(self.input) and ("/" in self.input or not os.path.isdir(self.input))
        return "file" if looks_like_path or (is_file and self.input != "default") else "microphone"

    @property
    def default_name(self) -> str:
        match self.kind:
            case "stdin":
                return "stdin"
            case "url":
                return slug(re.sub(r":\d+$", "", address(self.input.strip()))) or "stream"
            case "file":
                return slug(Path(self.shown).stem) or "recording"
            case "microphone":
                return (self.input != "default" and slug(CARD.sub("", self.input))) or "microphone"


class Place(SourceSettings, frozen=True):
    """It is heard as one source, and its input is the list of its rooms."""

    rooms: tuple[SourceSettings, ...] = ()

    @classmethod
    def of(cls, name: str, rooms: Iterable[SourceSettings]) -> "Place":
        own = tuple(rooms)
        names = [room.name for room in own]
        if len(names) > MOST_ROOMS:
            raise AudiaryError(f"The place '{name}' has {len(names)} rooms, and the limit is {MOST_ROOMS}.")
        if name in names:
            raise AudiaryError(f"A place and its room are both called '{name}'. Give each a name of its own.")
        return cls(input=", ".join(names), name=name, rooms=own)

    @property
    def kind(self) -> Kind:
        kinds = {room.kind for room in self.rooms}
        liveliest: Kind = next(kind for kind in get_args(Kind) if kind in kinds)
        return liveliest


def gathered(sources: Iterable[SourceSettings]) -> list[SourceSettings]:
    """What is heard: each source that is in no place, and each place."""
    groups: dict[str, list[SourceSettings]] = {}
    for source in named(sources):
        groups.setdefault(slug(source.place or source.name), []).append(source)
    return [Place.of(name, rooms) if any(each.place for each in rooms) else rooms[0] for name, rooms in groups.items()]


def slug(text: str) -> str:
    """'Küche 2' gives 'kuche-2'. Empty if there is no Latin letter or digit."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return "-".join(re.findall(r"[a-z0-9]+", plain))[:NAME_LENGTH].rstrip("-")


def named(sources: Iterable[SourceSettings]) -> list[SourceSettings]:
    """The same sources, each with a name of its own. Default names that clash get -2, -3 and so on."""
    sources = list(sources)
    taken = [source.name for source in sources if source.name]
    if twice := next((name for name in taken if taken.count(name) > 1), None):
        raise AudiaryError(f"Two sources are called '{twice}'. Give each a name of its own.")
    if sum(source.kind == "stdin" for source in sources) > 1:
        raise AudiaryError("Standard input ('-') can be only one source.")
    for index, source in enumerate(sources):
        if not source.name:
            name, count = source.default_name, 1
            while name in taken:
                count += 1
                name = slug(f"{source.default_name[: NAME_LENGTH - 6]}-{count}")
            taken.append(name)
            sources[index] = replace(source, name=name)
    return sources
