"""Each step takes its flag or else asks. An answer that fails is asked again, and a flag that fails is an error."""

import os
import secrets
import shlex
import shutil
import sys
from collections.abc import Callable
from functools import partial
from math import log10
from pathlib import Path
from typing import Annotated, get_args
from urllib.parse import urlsplit

from cyclopts import Parameter

from audiary.cli.install_service import install_service
from audiary.errors import AudiaryError
from audiary.extras import needs_extra
from audiary.journal.reader import Reader
from audiary.settings import Profile, default_file
from audiary.settings.editing import SettingsFile
from audiary.settings.integrations import Webhook, WebhookFormat
from audiary.settings.sources import CARD, SourceSettings
from audiary.sources import items, open_source
from audiary.sources.microphone import choose, list_devices
from audiary.state import JOURNAL, SYSTEM_STATE, default_state, is_running
from audiary.status import read_status
from audiary.tagger import fetching
from audiary_pipeline.units import RATE

Flag = Annotated[bool, Parameter(show_default=False)]

LEVEL_SECONDS = 4  # for which the level is shown
FAINT_DB = -65.0  # a loudest level under this, in dBFS, gets a warning
BAR_DB = 80  # that the bar spans
NTFY = "https://ntfy.sh"
# A phone must also hear that the guard has gone deaf.
TOPICS = ("alert", "source.down", "source.muted", "source.impaired")


def setup(
    *,
    config: Path | None = None,
    source: str | None = None,
    model: str | None = None,
    notify: str | None = None,
    format: WebhookFormat | None = None,
    service: Flag = False,
    yes: Flag = False,
) -> None:
    """Choose a microphone, the model, notifications and the service, and write the settings.

    Parameters
    ----------
    config
        The settings file to write. What it already says is kept.
    source
        Part of a microphone's name, or a camera's URL.
    model
        fetch to download the model (4 MB), the path of a copy, or none.
    notify
        A webhook's URL, which gets a test notification; ntfy for a new topic on ntfy.sh; or none.
    format
        The webhook's format. By default, it goes by the URL's host.
    service
        Install and start the service for this user.
    yes
        Ask nothing, and leave out each step that has no flag.
    """
    if str(config) in get_args(Profile):
        raise AudiaryError(f'{config} is a profile. Give a file, and put profile = "{config}" at its top.')
    path = Path(os.path.expanduser(config or default_file()))
    usual = path.resolve() == default_file().resolve()
    if service and not usual:
        raise AudiaryError(f"The service reads {default_file()}, so leave out --config or --service.")
    file = SettingsFile(path)
    steps: list[tuple[str | None, Callable[[SettingsFile], str], Callable[[SettingsFile, str], None]]] = [
        (source, _ask_source, _take_source),
        (model, _ask_model, _take_model),
        (notify, _ask_webhook, partial(_take_webhook, format=format, ask=not yes)),
    ]
    for flag, ask, take in steps:
        if flag is not None:
            take(file, flag)
        while flag is None and not yes:
            try:
                take(file, ask(file))
                break
            except AudiaryError as error:
                print(error)
    file.save()
    print(f"\nWrote {file.path}.")
    offered = usual and not yes and shutil.which("systemctl")
    if service or (offered and _agrees("Start Audiary now and at each login, as a service?")):
        install_service(user=True)
    elif is_running(state := default_state()):
        sudo = "sudo " * (state == SYSTEM_STATE)
        print(f"Audiary is still running with its old settings. To reload: {sudo}kill -HUP {read_status(state).pid}")
    else:
        print("To start listening: audiary run" + f" --config {shlex.quote(str(path))}" * (not usual))
    print("When you go out: audiary mode away. Audiary replaces no certified alarm.")


def _ask(question: str) -> str:
    """Empty at the end of the input, which leaves every step out."""
    print(question, end=" ", flush=True)
    line = sys.stdin.readline()
    if not sys.stdin.isatty():
        print()
    return line.strip()


def _agrees(question: str) -> bool:
    return _ask(f"{question} [y/N]").lower() in ("y", "yes")


def _ask_source(file: SettingsFile) -> str:
    print("\n1. The microphone")
    try:
        devices = list_devices()
    except AudiaryError as error:
        print(error)
        devices = []
    for number, device in enumerate(devices, 1):
        print(f"  {number}. {device.name}" + " (the default)" * device.default)
    kept = ", ".join(each.shown for each in file.before.sources) or ("the default" if devices else "none")
    answer = _ask(f"Give {'a number, ' * bool(devices)}a name or a camera's URL. Enter keeps {kept}:")
    if answer.isdecimal() and 0 < int(answer) <= len(devices):
        name = devices[int(answer) - 1].name
        plain = CARD.sub("", name).strip()  # the card's number changes at a reboot, and only tells twins apart
        return plain if sum(plain in each.name for each in devices) == 1 else name
    if not answer and (file.before.sources or any(device.default for device in devices)):
        try:
            _show_level(next(iter(file.before.sources), SourceSettings()))
        except AudiaryError as error:  # a running daemon may hold it
            print(error)
    return answer


def _take_source(file: SettingsFile, answer: str) -> None:
    if not answer:
        return
    source, known = SourceSettings(input=answer), file.before.sources
    if source.kind == "microphone":
        choose(list_devices(), answer)
    elif source.kind != "url":
        raise AudiaryError(f"{source.shown} is no microphone or stream. `audiary analyze` reads recordings.")
    _show_level(source)
    if any(each.input == answer for each in known):
        return
    if len(known) == 1:  # it keeps its name, and so its sounds
        file.put_in("sources", 0, "input", answer)
        file.put_in("sources", 0, "name", known[0].name or known[0].default_name)
    else:
        file.append("sources", input=answer)
        if not known and _was_heard(name := SourceSettings().default_name):  # and so does the default microphone
            file.put_in("sources", 0, "name", name)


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


def _ask_model(file: SettingsFile) -> str:
    print("\n2. The model")
    if model := file.before.tagger.file:
        try:
            _check_model(model)
            return "none"
        except AudiaryError as error:
            print(error)
    print("Without it, Audiary knows smoke and gas alarms. With it, it also knows breaking glass and screams,")
    print("and tells sounds apart better. It runs on this machine.")
    answer = _ask("Download it from Google's repository on GitHub (4 MB)? Or give the path of a copy. [y/N]")
    return {"y": "fetch", "yes": "fetch", "n": "none", "no": "none", "": "none"}.get(answer.lower(), answer)


def _take_model(file: SettingsFile, answer: str) -> None:
    if answer == "none":
        return
    path = fetching.install()[0] if answer == "fetch" else Path(os.path.expanduser(answer)).absolute()
    _check_model(path)
    if answer != "fetch" or file.before.tagger.model:
        file.put("tagger", "model", str(path))
    if not file.before.tagger.enabled:
        file.put("tagger", "enabled", True)


def _check_model(path: Path) -> None:
    from audiary.tagger.yamnet import load

    load(path)
    print(f"The model at {path} works.")


def _ask_webhook(file: SettingsFile) -> str:
    print("\n3. Notifications")
    for hook in file.before.webhooks:
        print(f"They go to {hook.shown}.")
    print("To ring a phone, install the ntfy app and answer ntfy. Alerts then pass through ntfy.sh, as text.")
    return _ask("Or give the URL of your own ntfy topic or webhook. Enter adds none:") or "none"


def _take_webhook(file: SettingsFile, answer: str, format: WebhookFormat | None, ask: bool) -> None:
    if answer.lower() in ("none", "n", "no"):
        return
    with needs_extra("webhooks", "A notification"):
        from audiary.views.integrations.webhooks import send_test
    if answer.lower() == "ntfy":
        topic = f"audiary-{secrets.token_hex(10)}"
        answer, format = f"{NTFY}/{topic}", "ntfy"
        print(f"In the ntfy app, subscribe to the topic {topic}")
        if ask:
            _ask("Press Enter once you have.")
    known = next((hook for hook in file.before.webhooks if hook.url == answer), None)
    try:
        hook = known or Webhook(url=answer, format=format or _format_of(Webhook(url=answer), ask=ask))
    except ValueError as error:
        raise AudiaryError(f"That is no webhook: {error}.") from None
    send_test(hook, file.before.zone)
    print(f"{hook.shown} took a test notification, in the format {hook.format}.")
    if not known:
        file.append("webhooks", url=answer, format=hook.format, topics=list(TOPICS), urgent_only=True)


def _format_of(hook: Webhook, *, ask: bool) -> WebhookFormat:
    formats: tuple[WebhookFormat, ...] = get_args(WebhookFormat)
    words = urlsplit(hook.url).hostname or ""
    if ask and not any(each in words for each in formats):
        words = _ask(f"Which format does it take: {', '.join(formats)}? [json]").lower()
    return next((each for each in formats if each in words), "json")
