import subprocess
import sys

import numpy as np
import pytest
import soundfile

from audiary.errors import AudiaryError
from audiary.settings.tagger import TaggerSettings
from audiary.tagger.yamnet import Yamnet
from audiary_pipeline.hearing.embedding import WINDOW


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


def test_the_scores_are_those_of_the_published_model(shared, tagger):
    published = pytest.importorskip("ai_edge_litert.interpreter").Interpreter(str(tagger.model))
    published.allocate_tensors()
    paths = [min((shared / "takes" / kind).iterdir()) for kind in ("baby", "dishes", "glass", "talk", "water")]
    clips = [np.resize(soundfile.read(path, dtype="float32")[0], WINDOW) for path in paths]
    windows, ours = np.array([*clips, 0.01 * clips[0], 0 * clips[0]]), Yamnet(tagger.model)
    for window, scores in zip(windows, ours.scores(ours.embed(windows)), strict=True):
        published.set_tensor(published.get_input_details()[0]["index"], window)
        published.invoke()
        theirs = published.get_tensor(published.get_output_details()[0]["index"])[0]
        assert theirs.max() > 0.1
        assert scores == pytest.approx(theirs, abs=0.05)  # it rounds its log odds to steps of 0.35
