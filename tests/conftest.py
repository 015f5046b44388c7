import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def datasets():
    if not os.environ.get("FITGRAPH_DATASETS"):
        pytest.skip("set FITGRAPH_DATASETS to the folder of public tables")
    return Path(os.environ["FITGRAPH_DATASETS"])


@pytest.fixture(scope="session")
def used_home(tmp_path_factory):
    """A home after one real run on a messy table, with that run's folder in `out`."""
    from generated import messy
    from processes import Home

    home = Home(tmp_path_factory.mktemp("used"))
    frame = messy("binary").assign(zip=["00501", "10001", "02134"] * 80, rooms=list(range(6)) * 40)
    frame.assign(y=frame["y"].map({0: "stays", 1: "=leaves"}), key=range(1000, 1240)).to_csv(
        home.folder / "t.csv", index=False
    )
    search = ["--families", "logistic,boosting", "--trials", "2", "--name", "it's a name"]
    home.output = home.call("run", "t.csv", "--target", "y", "--id", "key", *search, "--out", "out")
    return home


@pytest.fixture
def home(tmp_path, used_home):
    """A home of the test's own. Its databases are already migrated, which saves ten seconds."""
    from generated import table
    from processes import Home

    table().to_csv(tmp_path / "t.csv", index=False)
    return Home(tmp_path, like=used_home.path)
