import re
from pathlib import Path

import numpy as np


def test_the_documented_example_finds_every_burst():
    page = (Path(__file__).parents[3] / "docs/papers.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert np.array_equal(np.isin(names["labels"], names["key"]), names["burst"])
    assert len(names["categories"]) == len(names["found"].start) > 1
