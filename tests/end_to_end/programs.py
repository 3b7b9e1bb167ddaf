"""Programs that the long tests need beside Python packages."""

import shutil
import subprocess

import pytest


def from_conda_forge(folder, *packages):
    """Install them in a new folder, and return where their programs are."""
    if not shutil.which("micromamba"):
        pytest.skip(f"micromamba is needed to install {packages[0]}")
    subprocess.run(
        ["micromamba", "create", "--quiet", "--yes", "-p", folder, "-c", "conda-forge", *packages], check=True
    )
    return folder / "bin"
