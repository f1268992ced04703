"""A real MQTT broker with a password, and perhaps TLS, and a client that notes all that it carries."""

import getpass
import json
import subprocess

from paho.mqtt.client import CallbackAPIVersion, Client

from support.peers import Peer, need, wait_until

USER, PASSWORD = "audiary", "hunter2"


def certificate(folder, name="server"):
    """A self-signed certificate for 127.0.0.1, and its key."""
    cert, key = folder / f"{name}.crt", folder / f"{name}.key"
    options = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test"
    address = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [need("openssl"), *options.split(), *address, "-keyout", key, "-out", cert], check=True, capture_output=True
    )
    return cert, key


def signed_certificate(folder):
    """An authority, and a certificate for localhost and its key, made by the steps of `man mosquitto-tls`."""
    key = "-nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    for step in (
        f"req -new -x509 -days 2 -extensions v3_ca -keyout ca.key -out ca.crt {key} -subj /CN=home",
        f"req -new -out broker.csr -keyout broker.key {key} -subj /CN=localhost",
        "x509 -req -in broker.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out broker.crt -days 2",
    ):
        subprocess.run([need("openssl"), *step.split()], cwd=folder, check=True, capture_output=True)
    return folder / "ca.crt", folder / "broker.crt", folder / "broker.key"


class Mosquitto(Peer):
    def __init__(self, folder, tls=False):
        super().__init__(folder)
        self.command = [need("mosquitto"), "-c", "mosquitto.conf"]
        subprocess.run([need("mosquitto_passwd"), "-b", "-c", folder / "passwords", USER, PASSWORD], check=True)
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1", "password_file passwords"]
        lines += ["persistence true", "max_queued_messages 0"]
        self.settings = {"host": "127.0.0.1", "port": self.port, "username": USER, "password": PASSWORD}
        if tls:
            authority, cert, key = signed_certificate(folder)
            lines += [f"certfile {cert}", f"keyfile {key}"]
            self.settings |= {"host": "localhost", "ca_file": authority}
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def stop(self):
        """It saves its sessions, so a `Watcher` misses nothing that is sent before it is back."""
        self.process.terminate()
        self.process.wait()


class Watcher:
    def __init__(self, broker):
        self.messages = []
        self.client = client = Client(CallbackAPIVersion.VERSION2, "watcher", clean_session=False)
        client.username_pw_set(USER, PASSWORD)
        if cert := broker.settings.get("ca_file"):
            client.tls_set(cert)
        client.reconnect_delay_set(0.1, 0.1)
        client.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload.decode()))
        subscribed = []
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect(broker.settings["host"], broker.port)
        client.subscribe("#", qos=1)
        client.loop_start()
        wait_until(lambda: subscribed)

    def on(self, topic):
        return [payload for name, payload in self.messages if name == topic]

    def json(self, prefix):
        return [json.loads(payload) for name, payload in self.messages if name.startswith(prefix)]

    def wait_for(self, topic, payload):
        wait_until(lambda: self.on(topic)[-1:] == [payload], lambda: f"{payload} on {topic}: {self.on(topic)}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()
