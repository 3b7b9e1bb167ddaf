"""The decorators are copied beside two tiny kernels, so that each case compiles in a moment."""

import os
import shutil
import subprocess
import sys

import pytest

from echoform.simulator.solver.kernels import compiling

CALLEE = "from .compiling import inlined\n@inlined\ndef value():\n    return {}\n"
CALLER = (
    "from .callee import value\nfrom .compiling import entry_point\n@entry_point\ndef main():\n    return value()\n"
)


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "kernels").mkdir()
    shutil.copy(compiling.__file__, folder)
    (folder / "callee.py").write_text(CALLEE.format(1))
    (folder / "caller.py").write_text(CALLER)
    return folder


def value_and_hits(package, user_cache):
    script = "from kernels.caller import main; print(main(), sum(main.stats.cache_hits.values()))"
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(user_cache), "PYTHONDONTWRITEBYTECODE": "1"}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=package.parent, env=environment)
    return tuple(map(int, output.split()))


def test_an_edit_to_a_callee_is_never_served_stale(package, tmp_path):
    assert [value_and_hits(package, tmp_path / "user") for _ in range(2)] == [(1, 0), (1, 1)]
    (package / "callee.py").write_text(CALLEE.format(2))
    assert value_and_hits(package, tmp_path / "user") == (2, 0)


def test_a_read_only_install_caches_for_the_user_or_not_at_all(package, tmp_path):
    (blocked := package / "__pycache__").touch()  # a file in the way stops root too, as permissions would not
    assert [value_and_hits(package, tmp_path / "user") for _ in range(2)] == [(1, 0), (1, 1)]
    assert value_and_hits(package, blocked) == (1, 0)
