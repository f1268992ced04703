"""The user's word on an alert: what its sound is, or that it is normal."""

from typing import TYPE_CHECKING

from audiary.errors import AudiaryError
from audiary.journal import moments, rows
from audiary.journal.reader import Reader
from audiary.names import checked
from audiary.naming.correcting import correct
from audiary.naming.editing import Editing
from audiary.naming.requests import AcceptAlert, Correct, NameAlert, Teach
from audiary.naming.teaching import PCM, teach
from audiary.station.host import Host
from audiary.taps.recording.examples import held_audio
from audiary_pipeline.alerts.steady import STEADY_LABEL
from audiary_pipeline.dangers.kinds import DANGERS

if TYPE_CHECKING:
    from audiary.station.station import Station


def accept_alert(host: Host, request: AcceptAlert) -> rows.Alert:
    host.write([])
    alert = host.reader.alert(request.alert)
    if refusal := why_never_normal(host.reader, alert):
        raise AudiaryError(refusal)

    def accept(station: "Station") -> None:
        if alert.reason == "unusual" and alert.label != STEADY_LABEL and not moments.alert(host.reader, alert.id)[1]:
            raise AudiaryError(f"Audiary no longer remembers the sound of alert {alert.id}. Say so at its next alert.")
        editing, word = Editing(station), "harmless" if alert.reason == "danger" else "normal"
        editing.call_normal(alert.id, True)
        editing.finish(host.journal.new_id("edit"), f"Called the sound of alert {alert.id} {word}.")

    if not alert.normal:
        host.change(alert.source, accept)
    return host.reader.alert(alert.id)


def why_never_normal(reader: Reader, alert: rows.Alert) -> str | None:
    match alert.reason:
        case "unusual":
            return None
        case "danger" if moments.has_vector(reader, alert.id):
            return None
        case "danger":
            key = next((each.key for each in DANGERS if each.label == alert.label), "its kind")
            return (
                "This may be a real danger, so it is never called harmless. "
                f"To switch this kind off, set {key} = false under [engine.dangers]."
            )
        case "people":
            return "While you are away, people are never normal. If a pet or a machine made it, ignore its sound."
    return "One of your rules raised this alert. To stop it, change that rule in the settings."


def name_alert(host: Host, request: NameAlert) -> rows.Alert:
    host.write([])
    alert, name = host.reader.alert(request.alert), checked(request.name)
    if alert.reason == "absence":
        raise AudiaryError("This alert is about a sound that was not heard, so there is nothing to name.")
    label = alert.label if alert.reason == "danger" else name  # a danger always says which it is

    def begin(station: "Station") -> Editing:
        editing = Editing(station)
        editing.label_alert(alert.id, alert.label, label)
        return editing

    if occurrence := moments.alert(host.reader, alert.id)[0]:
        correct(host, Correct(occurrences=(occurrence.id,), sound=name), begin)
    elif (pcm := held_audio(host, alert.source, alert.start, alert.end)) is not None:
        lesson = Teach(name=name, examples=(pcm.astype(PCM).tobytes(),), sources=(alert.source,))
        teach(host, lesson, begin, heard=(alert.start, alert.end))
    else:
        raise AudiaryError(f"Nothing is left of alert {alert.id} to learn from. `audiary teach` takes a recording.")
    return host.reader.alert(alert.id)
