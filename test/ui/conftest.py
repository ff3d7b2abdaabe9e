import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))  # for the tests in on_node

from sites import LibrarySite, teach_samples

collect_ignore = [] if all(map(find_spec, ("rclpy", "ros_objrec.srv"))) else ["on_node"]

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """A library with the astronaut and the coffee."""
    return teach_samples(tmp_path_factory.mktemp("taught"))


@pytest.fixture
def site(tmp_path, taught):
    with LibrarySite(tmp_path, taught) as running:
        yield running.start()


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="only pip has Playwright")
    if not (program := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("there is no Chromium on PATH; scripts/test installs it")
    api.expect.set_options(timeout=30_000)  # only a fault takes this long
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE.split())


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error and ask no other server for anything."""
    from user import User

    users = []

    def open_page(address, **device):
        users.append(User(browser.new_context(**device), address))
        return users[-1]

    yield open_page
    for user in users:
        user.page.context.close()
    assert not any(user.faults for user in users), [user.faults for user in users]
