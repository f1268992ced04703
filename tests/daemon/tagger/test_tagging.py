import subprocess
import sys

import pytest

from audiary.errors import AudiaryError
from audiary.settings.tagger import TaggerSettings
from audiary.tagger.yamnet import Yamnet


@pytest.fixture
def tagger(shared):
    return TaggerSettings(model=shared / "models/yamnet.tflite")


def test_a_missing_or_wrong_model_or_extra_is_explained(tmp_path, monkeypatch):
    with pytest.raises(AudiaryError, match=r"No such file.*audiary model fetch"):
        Yamnet(tmp_path / "model")
    (tmp_path / "model").write_text("<html>")
    with pytest.raises(AudiaryError, match="is not YAMNet"):
        Yamnet(tmp_path / "model")
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    with pytest.raises(AudiaryError, match="needs the tagger extra"):
        Yamnet(tmp_path / "model")


def test_loading_the_model_prints_nothing(tagger):
    script = f"from audiary.tagger.yamnet import Path, load; load(Path({str(tagger.model)!r}))"
    assert not subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stderr
