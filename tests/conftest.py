"""The quick and the full suite, and what they need from outside."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
OUTSIDE_DATA = Path(os.environ.get("LADDERLAB_TEST_DATA", ROOT.parent / "shared" / "data"))

# No test may flash or measure a board that happens to be attached.
os.environ["LADDERLAB_SCOPE"] = "sim"
# With a test on every core, more BLAS threads would only wait for each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption(
        "--full", action="store_true", help="add the slow tests; fail on a missing oracle or data set"
    )


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(scope="session")
def missing(request):
    """Call with the name of an absent oracle or data set: the quick suite skips, the full one fails."""

    def report(what):
        (pytest.fail if request.config.getoption("--full") else pytest.skip)(f"{what} is missing")

    return report


@pytest.fixture(scope="session")
def outside_data(missing):
    """Gives the path of a test file that is not ours to commit."""

    def find(name):
        path = OUTSIDE_DATA / name
        if not path.exists():
            missing(f"{name} (set LADDERLAB_TEST_DATA to the folder that holds it)")
        return path

    return find
