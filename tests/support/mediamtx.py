"""An RTSP camera: `with Mediamtx(tmp_path) as server, server.start().broadcast(samples, rate): ...`"""

import json

from support.broadcast import Broadcast
from support.peers import Peer, need

PASSWORD = "hunter2secret"


class Mediamtx(Peer):
    def __init__(self, folder, certificate=None):
        """With (certificate, key) it speaks RTSPS alone."""
        super().__init__(folder)
        rights = [{"action": "read"}, {"action": "publish"}]
        settings = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "60s",
            "authInternalUsers": [{"user": "admin", "pass": PASSWORD, "permissions": rights}],
            "paths": {"all_others": {}},
        }
        if certificate:
            settings |= {"rtspEncryption": "strict", "rtspsAddress": settings["rtspAddress"]}
            settings |= {"rtspServerCert": str(certificate[0]), "rtspServerKey": str(certificate[1])}
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        self.command = [need("mediamtx"), "mediamtx.yml"]
        self.url = f"rtsp{'s' if certificate else ''}://admin:{PASSWORD}@127.0.0.1:{self.port}/camera"

    def broadcast(self, samples, rate, codec="aac", video="mpeg4"):
        options = {"rtsp_transport": "tcp", "tls_verify": "0"}
        return Broadcast(self.url, samples, codec, rate, options, format="rtsp", video=video)
