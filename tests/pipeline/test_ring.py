import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audiary_pipeline.ring import Ring


def numbers(start, end):
    return np.arange(start, end, dtype=np.float32)


def test_what_was_returned_survives_later_writes():
    ring = Ring(4)
    ring.write(numbers(0, 3))
    _, copied = ring.copy(0, 3)
    ring.write(numbers(3, 9))
    assert copied.tolist() == [0, 1, 2]


def test_a_ring_needs_room():
    with pytest.raises(ValueError, match="at least one sample"):
        Ring(0)


@settings(max_examples=100)
@given(st.integers(1, 20), st.lists(st.tuples(st.integers(0, 45), st.integers(0, 25), st.integers(-5, 30))))
def test_it_acts_as_the_end_of_an_endless_array(capacity, steps):
    ring, written = Ring(capacity), 0
    for count, limit, back in steps:
        ring.write(numbers(written, written + count))
        written += count
        held = range(written)[-capacity:]
        start, samples = ring.copy(written - back, written - back + limit)
        assert samples.tolist() == [at for at in held if written - back <= at < written - back + limit]
        assert samples.tolist() == list(range(start, start + len(samples)))
