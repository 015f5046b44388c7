import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def datasets():
    if not os.environ.get("FITGRAPH_DATASETS"):
        pytest.skip("set FITGRAPH_DATASETS to the folder of public tables")
    return Path(os.environ["FITGRAPH_DATASETS"])
