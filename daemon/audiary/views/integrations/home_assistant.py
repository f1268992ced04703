"""What Home Assistant is told over MQTT: the mode, and for each source or place its sensors and an event entity."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import Any, get_args

import msgspec

from audiary import events as ev
from audiary.settings.integrations import MqttSettings
from audiary.settings.mode import Mode
from audiary.status import Health

ALERT = "alert"
UNKNOWN = "None"  # how Home Assistant is told that a sensor has no value
# Seconds after which an event no longer fires the entity. Nobody wants a chime for the doorbell of an hour ago.
STALE_SOUND, STALE_ALERT = 60.0, 86_400.0
ORIGIN = {"name": "Audiary", "sw_version": version("audiary")}


def event_type(event: ev.Event) -> str | None:
    """What the event fires the entity as, if it does."""
    if isinstance(event, ev.SoundStarted) and event.name:
        return sound_type(event.name)
    return ALERT if isinstance(event, ev.Alert) else None


def sound_type(name: str) -> str:
    return f"{name} (sound)" if name == ALERT else name


def firing(event: ev.Event, waited: float) -> bytes | None:
    kind = event_type(event)
    if kind is None or waited > (STALE_ALERT if kind == ALERT else STALE_SOUND):
        return None
    return msgspec.json.encode({**msgspec.json.decode(ev.encode(event)), "event_type": kind})


def discovery(
    settings: MqttSettings, node: str, source: str, types: Iterable[str], rooms: Sequence[str] = ()
) -> dict[str, bytes]:
    """Messages by topic. Users' names are only ever values in JSON, and never in a topic or a template."""
    base, device = f"{settings.prefix}/{node}", f"audiary_{node}_{source}"
    entities: dict[tuple[str, str], dict[str, Any]] = {
        ("sensor", "health"): {"device_class": "enum", "options": get_args(Health), "entity_category": "diagnostic"},
        ("sensor", "level"): {
            "device_class": "sound_pressure",
            "unit_of_measurement": "dB",
            "state_class": "measurement",
        },
        ("sensor", "scene"): {"icon": "mdi:waveform"},
        ("event", "event"): {"icon": "mdi:ear-hearing", "event_types": [ALERT, *sorted({*types} - {ALERT})]},
    }
    if rooms:
        entities["sensor", "room"] = {"name": "People last heard in", "icon": "mdi:account-voice"}
    for room in rooms:
        own = {"name": f"Health of {room}", "state_topic": f"{base}/sources/{room}/health"}
        entities["sensor", f"health_{room}"] = entities["sensor", "health"] | own
    shared = _device(settings, node, source)
    return {
        f"{settings.discovery_prefix}/{component}/{device}/{entity}/config": msgspec.json.encode(
            {
                "name": entity.title(),
                "unique_id": f"{device}_{entity}",
                "state_topic": f"{base}/sources/{source}/{entity}",
            }
            | shared
            | own
        )
        for (component, entity), own in entities.items()
    }


def withdrawal(settings: MqttSettings, node: str, room: str) -> dict[str, bytes]:
    """Removes the device that a room had while it was a source of its own."""
    return dict.fromkeys(discovery(settings, node, room, ()), b"")


def switch_topic(settings: MqttSettings, node: str) -> str:
    return f"{settings.discovery_prefix}/select/audiary_{node}/mode/config"


def mode_discovery(settings: MqttSettings, node: str) -> dict[str, bytes]:
    """The mode is a sensor of the daemon's own device, and also a select if it may be set."""
    base, device = f"{settings.prefix}/{node}", f"audiary_{node}"
    shared = {"name": "Mode", "state_topic": f"{base}/mode", "options": get_args(Mode), "icon": "mdi:shield-home"}
    shared |= _device(settings, node)
    sensor = shared | {"unique_id": f"{device}_mode", "device_class": "enum"}
    configs = {f"{settings.discovery_prefix}/sensor/{device}/mode/config": sensor}
    if settings.set_mode:
        select = {"unique_id": f"{device}_set_mode", "command_topic": f"{base}/mode/set"}
        configs[switch_topic(settings, node)] = shared | select
    return {topic: msgspec.json.encode(config) for topic, config in configs.items()}


def _device(settings: MqttSettings, node: str, *source: str) -> dict[str, Any]:
    """What the entities of one source, or of the daemon itself, have in common."""
    return {
        "availability_topic": f"{settings.prefix}/{node}/status",
        "qos": 1,
        "origin": ORIGIN,
        "device": {
            "identifiers": ["_".join(("audiary", node, *source))],
            "name": " ".join(filter(None, ("Audiary", settings.name, *source))),
            "model": "Audiary",
        },
    }
