import numpy as np
import pytest
from msgspec.structs import replace

from audiary.journal import moments
from audiary.journal.writer import Journal
from audiary.naming import review, similar
from audiary_pipeline import vectors
from support.happenings import at, discovered, heard

NARROW = vectors.EMBEDDING.start
MARKS = {NARROW: vectors.marks_for(None), vectors.WIDEST: vectors.marks_for("a model")}


@pytest.mark.parametrize("seed", range(3))
def test_a_search_spans_sources_erasures_and_a_model_that_came_and_went(monkeypatch, seed):
    monkeypatch.setattr(moments, "BLOCK", 16)
    rng = np.random.default_rng(seed)
    kinds = rng.normal(size=(4, vectors.WIDEST))
    with Journal(None) as journal:
        journal.append([discovered(kind + 1, name=f"kind {kind}") for kind in range(3)] + [discovered(4)])
        for turn in range(120):
            kind, width = turn % 4, rng.choice([NARROW, vectors.WIDEST])
            vector = vectors.encode(vectors.rounded(vectors.STEPS * rng.normal(kinds[kind], 0.4)), MARKS[width])
            ended = heard(kind + 1, 10 * turn, 10 * turn + 2, source="shed" if turn >= 100 else "hall")[1]
            journal.append([replace(ended, vector=vector)])
        journal.erase(at(200), at(600))
        reader = journal.reader
        for query in reader.occurrences()[::9]:
            others = {it.id for it in reader.occurrences(sound=query.sound)} - {query.id}
            assert {it.occurrence.id for it in similar.like_occurrence(reader, query.id, len(others))} == others
        queue = review.review(reader)
        assert ([(it.sound.id, it.twins) for it in queue.sounds], queue.doubts) == ([(4, [])], [])


def test_a_journal_with_one_occurrence_or_none_has_nothing_like_it():
    with Journal(None) as journal:
        assert similar.like(journal.reader, bytes(NARROW), 10) == []
        journal.append([discovered(1, name="bell"), replace(heard(1, 0, 1)[1], vector=bytes(NARROW))])
        assert similar.like_occurrence(journal.reader, 1, 10) == []
        assert review.review(journal.reader).sounds == []
