"""A radio station: `with Icecast(tmp_path) as server, server.start().broadcast(samples, rate): ...`"""

import http.client
import os
from contextlib import closing, suppress

from support.broadcast import Broadcast
from support.peers import Peer, need, wait_until

SETTINGS = """<icecast>
  <hostname>localhost</hostname>
  <limits><source-timeout>60</source-timeout></limits>
  <authentication><source-password>source</source-password></authentication>
  <listen-socket><port>{port}</port><bind-address>127.0.0.1</bind-address></listen-socket>
  <paths><logdir>.</logdir><webroot>.</webroot><adminroot>.</adminroot></paths>
  <logging><accesslog>-</accesslog><errorlog>-</errorlog></logging>
  <security><chroot>0</chroot>{owner}</security>
</icecast>"""
NOT_ROOT = "<changeowner><user>nobody</user><group>nogroup</group></changeowner>"


class Icecast(Peer):
    def __init__(self, folder):
        super().__init__(folder)
        (folder / "icecast.xml").write_text(SETTINGS.format(port=self.port, owner="" if os.geteuid() else NOT_ROOT))
        self.command = [need("icecast2"), "-c", "icecast.xml"]
        self.url = f"http://127.0.0.1:{self.port}/radio"

    def broadcast(self, samples, rate):
        """Returns once it is on the air. Until the encoder lets its first audio go, listeners get a 404."""
        target = f"icecast://source:source@127.0.0.1:{self.port}/radio"
        broadcast = Broadcast(target, samples, "mp3", rate, {"content_type": "audio/mpeg"}, format="mp3")
        wait_until(self._is_on_air, "the broadcast")
        return broadcast

    def _is_on_air(self):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as listener:
            with suppress(ConnectionResetError):  # Icecast drops a listener who comes while the mount is made
                listener.request("GET", "/radio")
                with listener.getresponse() as response:
                    return response.status == 200
            return False
