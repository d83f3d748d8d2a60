import pytest

import ladderlab


@pytest.fixture(scope="package")
def random_keys(tmp_path_factory):
    """A capture of `rand` in which half of the runs have a random key."""
    return ladderlab.capture(
        out=tmp_path_factory.mktemp("named") / "keys",
        variant="rand",
        inputs="fixed-vs-random-key",
        steps="4:8",
        traces=200,
        seed=1,
        jobs=1,
    )
