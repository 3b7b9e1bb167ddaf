"""Waiting for another thread or process."""

import time

PATIENCE = 300  # seconds; reached only where a test fails


def wait_until(condition, seconds=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found
