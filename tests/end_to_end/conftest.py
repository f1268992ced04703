import pytest

from support.page import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
