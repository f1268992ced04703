"""Everything that is attached to the daemon. Each is named as `module:name`, and imported when it is first used."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from audiary.settings import Settings


class Part(NamedTuple):
    target: str
    reads: tuple[str, ...] = ()  # fields of `Settings`; a reload that changes one makes the part anew

    def make(self, owner: object) -> Any:
        return resolve_name(self.target)(owner)

    def differs(self, old: Settings, new: Settings) -> bool:
        return any(getattr(old, field) != getattr(new, field) for field in self.reads)


class Handler(NamedTuple):
    request: str  # a `wire.messages.Request`
    target: str
    changes: bool = True  # such requests are taken only from the private socket or an allowed key


# (listener: Listener) -> Tap | None. Each tap sees the events that those before it returned.
TAPS: list[Part] = [
    Part("audiary.taps.rules.tap:make_tap", reads=("rules", "timezone")),  # first, so that the others see its alerts
    Part("audiary.taps.recording.examples:make_tap"),  # before the two that use its examples
    Part("audiary.taps.recording.saving:make_tap", reads=("examples",)),
    Part("audiary.tagger.tap:make_tap", reads=("tagger",)),
    Part("audiary.taps.recording.clips:make_tap", reads=("clips",)),
    Part("audiary.taps.spectrum:make_tap", reads=("web",)),
]

# (daemon: RunningDaemon) -> a context manager | None. Entered before capture starts, and left after it ends.
SERVICES: list[Part] = [
    Part("audiary.views.diary.service:serve", reads=("diary", "timezone")),
    Part("audiary.views.web.service:serve", reads=("web", "timezone")),
    Part("audiary.views.integrations.services:mqtt", reads=("mqtt",)),
    Part("audiary.views.integrations.services:webhooks", reads=("webhooks",)),
    Part("audiary.views.integrations.services:metrics", reads=("metrics",)),
]

# (host: Host, request) -> a reply that msgspec can encode. The same function serves a running and a stopped daemon.
HANDLERS: list[Handler] = [
    Handler("audiary.naming.requests:NameSound", "audiary.naming.handlers:name_sound"),
    Handler("audiary.naming.requests:MergeSounds", "audiary.naming.handlers:merge_sounds"),
    Handler("audiary.naming.requests:IgnoreSound", "audiary.naming.handlers:ignore_sound"),
    Handler("audiary.naming.requests:ForgetSound", "audiary.naming.handlers:forget_sound"),
    Handler("audiary.naming.requests:NameCategory", "audiary.naming.handlers:name_category"),
    Handler("audiary.naming.requests:Teach", "audiary.naming.teaching:teach"),
    Handler("audiary.taps.recording.requests:Erase", "audiary.running.erasing:erase"),
    Handler("audiary.taps.recording.requests:AskExample", "audiary.taps.recording.examples:answer"),
    Handler("audiary.taps.rules.checking:AskRules", "audiary.taps.rules.checking:answer", changes=False),
]
