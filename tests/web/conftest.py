import shutil

import pytest

from benchmarks.chromium import running_chromium
from visitors import Tablet


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright's event loop would stand in the way of other tests' own."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium, which `make test` installs")
    with running_chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    tablets = []
    yield lambda address: tablets.append(Tablet(browser, address, tmp_path)) or tablets[-1]
    for tablet in tablets:
        tablet.page.context.close()
    assert [fault for tablet in tablets for fault in tablet.faults] == []
