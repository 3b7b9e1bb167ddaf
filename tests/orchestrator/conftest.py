import contextlib

import psutil
import pytest

from tests.orchestrator.project import Project


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "mes données [1]")
    yield project
    for process in project.processes():
        with contextlib.suppress(psutil.Error):
            process.kill()
