"""The examples in docs/protocol.md and docs/journal.md are true."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import get_args

import jsonschema
import msgspec
import pytest
import zmq

from audiary import events as ev
from audiary import state
from audiary.journal.writer import Journal
from audiary.settings.journal import JournalSettings
from audiary.settings.publish import PublishSettings
from audiary.wire.hub import Hub
from support.happenings import alert, discovered, make
from support.peers import wait_until

PAGES = "\n".join((Path(__file__).parents[2] / "docs" / name).read_text() for name in ("protocol.md", "journal.md"))


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES, re.DOTALL)


def test_the_table_has_every_type_and_field():
    rows = re.findall(r"^\| `([\w.]+)` \|([`\w ]*)\|.+\|$", PAGES, re.MULTILINE)
    kinds = [getattr(kind, "__origin__", kind) for kind in get_args(ev.Known)]
    envelope = {*ev.SourceUp.__struct_fields__, *ev.PRIVATE}
    assert {name: set(re.findall(r"\w+", fields)) for name, fields in rows} == {
        kind.__struct_config__.tag: set(kind.__struct_fields__) - envelope for kind in kinds
    }


def test_events_are_as_shown_and_fit_the_schema():
    shown = [text for text in examples("json") if "type" in json.loads(text)]
    assert shown
    for text in shown:
        event = ev.decode(text.encode())
        assert not isinstance(event, ev.Unknown)
        assert json.loads(ev.encode(event)) == json.loads(text)
        jsonschema.validate(json.loads(text), ev.json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"type": "gap", "time": "2026-03-01T00:00:00Z"}, ev.json_schema())


def test_requests_get_the_replies_shown(tmp_path):
    talk = [text for text in examples("json") if "type" not in json.loads(text)]
    with Journal(tmp_path) as journal, Hub(journal), zmq.Context() as context, context.socket(zmq.REQ) as socket:
        journal.append([make(ev.SourceUp)])
        socket.connect(state.endpoints(tmp_path).requests)
        for request, reply in zip(talk[::2], talk[1::2], strict=True):
            socket.send_string(request)
            assert socket.recv_json() == json.loads(reply.replace("9f2c41d07be3a856", journal.id))


def test_settings_are_valid():
    for text in examples("toml"):
        ((name, table),) = tomllib.loads(text).items()
        assert msgspec.convert(table, {"publish": PublishSettings, "journal": JournalSettings}[name])


@pytest.mark.parametrize("code", examples("python"), ids=lambda code: code.split("\n")[0])
def test_programs_print_what_happens(tmp_path, code):
    output = tmp_path / "output"
    with Journal(tmp_path / "state") as journal, Hub(journal) as hub, output.open("w") as file:
        journal.append([discovered(1, name="doorbell")])
        code = f"STATE, ENDPOINT = {str(journal.state)!r}, {hub.endpoints[0]!r}\n{code}"
        with subprocess.Popen([sys.executable, "-u", "-c", code], stdout=file) as program:
            try:
                assert wait_until(lambda: hub.submit([alert(1, sound=1)]) or "doorbell" in output.read_text())
            finally:
                program.kill()
