"""Choosing where alerts go and who watches the daemon, and trying both."""

import secrets
from typing import get_args
from urllib.parse import urlsplit

from msgspec.structs import replace

from audiary.cli.setup.asking import ask
from audiary.errors import AudiaryError
from audiary.extras import needs_extra
from audiary.settings.editing import SettingsFile
from audiary.settings.integrations import PingSettings, Webhook, WebhookFormat

NTFY = "https://ntfy.sh"
NONE = ("none", "n", "no")


def ask_webhook(file: SettingsFile) -> str:
    print("\n3. Notifications")
    for hook in file.before.webhooks:
        print(f"They go to {hook.shown}.")
    print("To ring a phone, install the ntfy app and answer ntfy. Alerts then pass through ntfy.sh, as text.")
    return ask("Or give the URL of your own ntfy topic or webhook. Enter adds none:") or "none"


def take_webhook(file: SettingsFile, answer: str, format: WebhookFormat | None, asking: bool) -> None:
    if answer.lower() in NONE:
        return
    with needs_extra("webhooks", "A notification"):
        from audiary.views.integrations.webhooks import send_test
    if answer.lower() == "ntfy":
        topic = f"audiary-{secrets.token_hex(10)}"
        answer, format = f"{NTFY}/{topic}", "ntfy"
        print(f"In the ntfy app, subscribe to the topic {topic}")
        if asking:
            ask("Press Enter once you have.")
    known = next((hook for hook in file.before.webhooks if hook.url == answer), None)
    try:
        hook = known or Webhook(url=answer, format=format or _format_of(Webhook(url=answer), asking=asking))
    except ValueError as error:
        raise AudiaryError(f"That is no webhook: {error}.") from None
    send_test(hook, file.before.zone)
    print(f"{hook.shown} took a test notification, in the format {hook.format}.")
    if not known:
        file.append("webhooks", url=answer, format=hook.format, urgent_only=True)


def _format_of(hook: Webhook, *, asking: bool) -> WebhookFormat:
    formats: tuple[WebhookFormat, ...] = get_args(WebhookFormat)
    words = urlsplit(hook.url).hostname or ""
    if asking and not any(each in words for each in formats):
        words = ask(f"Which format does it take: {', '.join(formats)}? [json]").lower()
    return next((each for each in formats if each in words), "json")


def ask_ping(file: SettingsFile) -> str:
    print("\n4. A ping")
    print("In a power cut, or with no network, Audiary can tell you nothing. A monitor such as Healthchecks or")
    print("Uptime Kuma can: Audiary calls its URL while all is well, and it tells you when the calls stop.")
    return ask(f"Give its URL. Enter keeps {file.before.ping.shown if file.before.ping else 'none'}:") or "none"


def take_ping(file: SettingsFile, answer: str) -> None:
    if answer.lower() in NONE:
        return
    with needs_extra("webhooks", "A ping"):
        from audiary.views.integrations.ping import ping_once
    try:
        ping = PingSettings(url=answer)
    except ValueError as error:
        raise AudiaryError(f"That cannot be pinged: {error}.") from None
    ping_once(ping := replace(file.before.ping or ping, url=answer))
    print(f"{ping.shown} took a ping, and will get one every {ping.seconds:g} s. Have it wait some minutes for one.")
    file.put("ping", "url", answer)
