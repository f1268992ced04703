"""A television that hides people is told of, but only while that matters."""

import json
import subprocess

import numpy as np

from audiary.views.web import access
from support.backdrops import programme
from support.daemon import SLOW, Running, audiary
from support.integrations import Receiver, toml
from support.page import client_of
from support.peers import wait_until
from support.room import RATE, room


def test_it_reaches_the_phone_while_away_and_never_at_home(tmp_path):
    state, settings = tmp_path / "state", tmp_path / "settings.toml"
    television = (room(240) + programme(np.random.default_rng(0), 240, gain=0.1)).astype("<f4")
    with Receiver() as phone:
        hook = toml(url=phone.url, topics=["source.impaired", "source.repaired"])
        settings.write_text(
            f"[web]\nport = 0\n[mode]\nleave_minutes = 0\n[[webhooks]]\n{hook}headers = {{ x-key = 'k' }}"
        )
        with Running(state, "-", "--format", "f32le", "--config", settings, stdin=subprocess.PIPE) as daemon:
            heard = 0

            def hear(*parts):
                nonlocal heard
                daemon.process.stdin.write(np.concatenate(parts).tobytes())
                daemon.process.stdin.flush()
                heard += sum(map(len, parts))
                wait_until(lambda: any(each.samples > heard - RATE for each in daemon.status().sources), timeout=SLOW)

            hear(room(90), *[television] * 4)
            assert daemon.status().sources[0].state == "up"
            leaving = audiary("mode", "away", "--state", state)
            assert leaving.stdout == "away\n"
            assert "Watching for some dangers and your rules." in leaving.stderr
            assert "television" in leaving.stderr
            assert "still learning" in leaving.stderr

            with client_of(address := access.addresses(state)[0]) as client:
                assert "television" in client.get(access.link(state, address), follow_redirects=True).text

            hear(*[television] * 3)
            assert "signs of people are not noticed" in json.loads(phone.taken(1)[0].body)["text"]
            audiary("mode", "home", "--state", state)
            hear(television)
            assert [json.loads(each.body)["type"] for each in phone.taken(2)] == ["source.impaired", "source.repaired"]
