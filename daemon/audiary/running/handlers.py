"""Which function answers each request. The same one serves a running daemon and a stopped one."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from audiary.modes import SetMode
from audiary.naming import alerts, correcting, requests, seeing, teaching, undoing
from audiary.naming import handlers as naming
from audiary.running import erasing, switching
from audiary.running.relearning import Relearn, relearn
from audiary.snapshot import AskSnapshot, snapshot
from audiary.station.host import Host
from audiary.taps.recording import examples
from audiary.taps.recording.requests import AskAudio, AskExample, AskHeld, Erase
from audiary.taps.rules import checking
from audiary.wire.messages import Request

R = TypeVar("R", bound=Request)


class Handler(NamedTuple):
    request: type[Request]
    handle: Callable[[Host, Any], object]  # returns a reply that msgspec can encode
    changes: bool  # such requests are taken only from the private socket or an allowed key


def on(request: type[R], handle: Callable[[Host, R], object], *, changes: bool = True) -> Handler:
    return Handler(request, handle, changes)


HANDLERS = [
    on(requests.NameSound, naming.name_sound),
    on(requests.MergeSounds, naming.merge_sounds),
    on(requests.IgnoreSound, naming.ignore_sound),
    on(requests.ForgetSound, erasing.forget),
    on(requests.NameCategory, naming.name_category),
    on(requests.Teach, teaching.teach),
    on(requests.NameAlert, alerts.name_alert),
    on(requests.AcceptAlert, alerts.accept_alert),
    on(seeing.MarkSeen, seeing.mark_seen),
    on(SetMode, switching.set_mode),
    on(requests.Correct, correcting.correct),
    on(requests.SplitSound, correcting.split),
    on(requests.Undo, undoing.undo),
    on(Relearn, relearn),
    on(Erase, erasing.erase),
    on(AskExample, examples.answer),  # audio is as private as a change
    on(AskAudio, examples.answer_audio),
    on(AskHeld, examples.answer_held),
    on(AskSnapshot, lambda host, _: snapshot(host.reader), changes=False),
    on(checking.AskRules, checking.answer, changes=False),
]
