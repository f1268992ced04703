"""Choosing a microphone or a camera, and showing that it is heard."""

import shutil
import sys
from math import log10

from audiary.cli.setup.asking import agrees, ask
from audiary.describing import listed
from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary.settings.editing import SettingsFile
from audiary.settings.sources import CARD, SourceSettings, named, slug
from audiary.sources import items, open_source
from audiary.sources.microphone import Device, choose, list_devices
from audiary.state import JOURNAL, default_state
from audiary_pipeline.units import RATE

LEVEL_SECONDS = 4  # for which the level is shown
FAINT_DB = -65.0  # a loudest level under this, in dBFS, gets a warning
BAR_DB = 80  # that the bar spans
SERVERS = ("pulse", "pipewire")  # as PortAudio lists them


def ask_source(file: SettingsFile) -> str:
    print("\n1. The microphone")
    try:
        devices = list_devices()
    except AudiaryError as error:
        print(error)
        devices = []
    has_default, devices = any(device.default for device in devices), _offered(devices)
    for number, device in enumerate(devices, 1):
        print(f"  {number}. {device.name}" + " (the default)" * device.default)
    kept = ", ".join(each.shown for each in file.before.sources) or ("the default" if has_default else "none")
    answer = ask(f"Give {'a number, ' * bool(devices)}a name or a camera's URL. Enter keeps {kept}:")
    if answer.isdecimal() and 0 < int(answer) <= len(devices):
        device = devices[int(answer) - 1]
        if device.id:
            return device.id
        plain = CARD.sub("", device.name).strip()  # the card's number changes at a reboot, and only tells twins apart
        return plain if sum(plain in each.name for each in devices) == 1 else device.name
    if not answer and (file.before.sources or has_default):
        try:
            _show_level(next(iter(file.before.sources), SourceSettings()))
        except AudiaryError as error:  # a running daemon may hold it
            print(error)
    return answer


def _offered(devices: list[Device]) -> list[Device]:
    """A card that is opened behind a sound server's back is busy whenever the server wants it, and the reverse."""
    if served := [device for device in devices if device.id]:
        return served
    if not any(device.name in SERVERS for device in devices):
        return devices
    if not shutil.which("pactl"):
        print("To choose among the sound server's microphones, install pactl (sudo apt install pulseaudio-utils).")
    return [device for device in devices if device.default or device.name in SERVERS]


def take_source(
    file: SettingsFile, answer: str, *, room: str | None = None, place: str | None = None, asking: bool = False
) -> None:
    if not answer:
        return
    source, known = SourceSettings(input=answer), file.before.sources
    device = choose(list_devices(), answer) if source.kind == "microphone" else None
    if not device and source.kind != "url":
        raise AudiaryError(f"{source.shown} is no microphone or stream. `audiary analyze` reads recordings.")
    _show_level(source)
    if any(each.input == answer for each in known):
        return
    if known and (
        room or place or len(known) > 1 or (asking and agrees(f"Keep {known[0].shown} too, and add this one?"))
    ):
        default = slug(device.name) if device and device.id == answer else source.default_name
        _add_room(
            file,
            answer,
            room or (asking and ask(f"Which room is it in? Enter calls it {default}:")) or default,
            place,
            asking,
        )
    elif known:  # it keeps its name, and so its sounds
        file.put_in("sources", 0, "input", answer)
        file.put_in("sources", 0, "name", known[0].name or known[0].default_name)
    else:
        file.append("sources", input=answer)
        if room:
            file.put_in("sources", 0, "name", slug(room))
        elif _was_heard(name := SourceSettings().default_name):  # and so does the default microphone
            file.put_in("sources", 0, "name", name)
        elif device and device.id == answer:
            file.put_in("sources", 0, "name", slug(device.name))  # since an id reads badly in a notification
        if place and place != "none":
            file.put_in("sources", 0, "place", place)


def _add_room(file: SettingsFile, input: str, room: str, place: str | None, asking: bool) -> None:
    known = named(file.before.sources)
    names, usual = [each.name for each in known], next((each.place for each in known if each.place), None)
    others = [each.name for each in known if each.place == usual]
    name = slug(room) if slug(room) not in names else named([*known, SourceSettings(input=f"./{slug(room)}")])[-1].name
    if place is None and asking:
        question = f"Is it in the same home as {listed(others)}, to share one diary and one set of sounds? [Y/n]"
        place = (
            "none"
            if ask(question).lower() in ("n", "no")
            else usual or ("place" if "home" in [*names, name] else "home")
        )
    place = place or usual
    for number, each in enumerate(known) if place not in (None, "none") and not usual else ():
        file.put_in("sources", number, "name", each.name)
        file.put_in("sources", number, "place", place)
    file.append("sources", input=input, name=name, **({} if place in (None, "none") else {"place": place}))


def _was_heard(name: str) -> bool:
    state = default_state()
    return (state / JOURNAL).exists() and any(each.name == name for each in Reader(state).sources())


def _show_level(settings: SourceSettings) -> None:
    print(f"Listening to {settings.shown} for {LEVEL_SECONDS} seconds. Say something, or clap.")
    heard, loudest, peak = 0, -2.0 * BAR_DB, 0.0
    source = open_source(settings)
    try:
        for item in source:
            if isinstance(item, items.Down):
                raise AudiaryError(f"Cannot listen to {settings.shown}: {item.reason.rstrip('.')}.")
            if isinstance(item, items.Audio) and len(item.samples):
                level = 10 * log10(float(item.samples.var()) + 1e-12)
                heard, loudest = heard + len(item.samples), max(loudest, level)
                peak = max(peak, float(abs(item.samples).max()))
                if sys.stdout.isatty():
                    print(f"  {'#' * round((level + BAR_DB) / 2):{BAR_DB // 2}} {level:4.0f} dB", end="\r", flush=True)
            if heard >= LEVEL_SECONDS * RATE:
                break
    finally:
        source.stop()
    advice = "That is fine."
    if loudest < FAINT_DB:
        advice = "That is very faint. Check that it is not muted, and turn it up."
    elif peak > 0.99:
        advice = "That is as loud as it can record. Turn it down if it often is."
    print(f"The loudest level was {loudest:.0f} dBFS. {advice}".ljust(BAR_DB // 2 + 10))
