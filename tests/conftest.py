import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# A background job ignores Ctrl-C and Ctrl-Z, and so would every program that a test starts and then sends them to.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTSTP, signal.SIG_DFL)

# Containers often set this, and then each program that a test starts compiles all that it imports again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Threads that spin while they wait make torch up to 30 times slower when another test holds a core.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"


@pytest.fixture(scope="session")
def reference_data():
    """The folder of other people's meshes and measurements, which the repository does not hold."""
    folder = os.environ.get("ECHOFORM_REFERENCE_DATA")
    if not folder:
        pytest.skip("ECHOFORM_REFERENCE_DATA is not set")
    return Path(folder)
