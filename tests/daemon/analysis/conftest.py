import json

import pytest

from audiary.cli import app


@pytest.fixture
def analyze(capsys):
    def analyze(*arguments, status=0):
        assert app(["analyze", "--json", *map(str, arguments)]) == status
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return analyze
