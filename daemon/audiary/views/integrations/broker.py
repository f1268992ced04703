"""One connection to an MQTT broker. It never reconnects, so no message outlives it in the library's queue."""

import ssl
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from audiary.settings.integrations import MqttSettings
from audiary.views.integrations.courier import Undelivered, cause

KEEPALIVE = 30  # seconds; the broker publishes the last will after one and a half times this
PATIENCE = 30.0  # seconds to wait for an acknowledgement


class Message(NamedTuple):
    topic: str
    payload: bytes | str
    retain: bool = False


class Broker:
    def __init__(
        self, settings: MqttSettings, tls: ssl.SSLContext | None, id: str, will: Message, wake: Callable[[], None]
    ) -> None:
        """`wake` is called when the connection is lost."""
        self._changed = threading.Condition()
        self._unacknowledged = 1  # the connection itself
        self._lost: str | None = None
        self._wake = wake
        self._client = client = Client(CallbackAPIVersion.VERSION2, id, reconnect_on_failure=False)
        client.on_connect, client.on_disconnect, client.on_publish = self._connected, self._ended, self._acknowledged
        client.will_set(will.topic, will.payload, qos=1, retain=will.retain)
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if tls:
            client.tls_set_context(tls)
        try:
            client.connect(*settings.address, keepalive=KEEPALIVE)
        except OSError as error:
            raise Undelivered(cause(error)) from None
        client.loop_start()

    def subscribe(self, topic: str, callback: Callable[[Message], None]) -> None:
        """A message has `retain` set only if the broker kept it from before."""
        self._client.message_callback_add(
            topic, lambda _, __, it: callback(Message(topic, bytes(it.payload), it.retain))
        )
        self._client.subscribe(topic, qos=1)

    def publish(self, messages: Iterable[Message] = ()) -> None:
        """Return once the broker has them all. With none, wait for it to accept the connection."""
        for message in messages:
            with self._changed:
                self._unacknowledged += 1
            self._client.publish(message.topic, message.payload, qos=1, retain=message.retain)
        with self._changed:
            while self._unacknowledged and not self._lost:
                if not self._changed.wait(PATIENCE):
                    raise Undelivered("no answer came in time")
            if self._lost:
                raise Undelivered(self._lost)

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _connected(self, client: Client, data: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._lose(f"the broker refused ({str(reason).lower()}); check username and password")
        else:
            self._acknowledged()

    def _acknowledged(self, *_: Any) -> None:
        with self._changed:
            self._unacknowledged -= 1
            self._changed.notify()

    def _ended(self, *_: Any) -> None:
        self._lose("the broker hung up")

    def _lose(self, why: str) -> None:
        with self._changed:
            self._lost = self._lost or why
            self._changed.notify()
        self._wake()
