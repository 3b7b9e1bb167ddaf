"""The manual's examples run, its pipelines and those in examples/ pass the check, and its reference is current."""

import re
import runpy
import textwrap
from pathlib import Path

import pytest

from echoform.contracts import InputError
from echoform.orchestrator.commands.starter import examples, write_example
from echoform.orchestrator.pipeline.expansion import expand
from echoform.orchestrator.pipeline.file import read_pipeline
from tests.end_to_end import stage_reference
from tests.orchestrator.project import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]


def blocks(page, language):
    """The code of each fenced block, by its line."""
    text = page.read_text()
    found = re.finditer(rf"^ *```{language}\n(.*?)^ *```$", text, re.MULTILINE | re.DOTALL)
    return {text.count("\n", 0, match.start()) + 1: textwrap.dedent(match[1]) for match in found}


def cases(language, holding=""):
    return [
        pytest.param(page, code, id=f"{page.name}:{line}")
        for page in PAGES
        for line, code in blocks(page, language).items()
        if re.search(holding, code, re.MULTILINE)
    ]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "home/project").mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(folder.parent))
    return folder


def check(pipeline, tmp_path):
    """Empty files stand in for the user's own."""
    while True:
        try:
            assert all(expand(read_pipeline(pipeline)).values())
            return
        except InputError as error:
            missing = re.search(rf"({re.escape(str(tmp_path))}/[^:]*) does not exist", str(error))
            if not missing:
                raise
        path = Path(missing[1])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False) if path.suffix else path.mkdir()


@pytest.mark.parametrize(("page", "code"), cases("python"))
def test_python_example_runs(folder, page, code):
    (folder.parent / "example.py").write_text(code)
    runpy.run_path(str(folder.parent / "example.py"), run_name="__main__")


@pytest.mark.parametrize(("page", "code"), cases("yaml", "^stages:"))
def test_pipeline_in_the_manual_passes_the_check(folder, tmp_path, page, code):
    for source in blocks(page, "python").values():
        if named := re.match(r"# (\w+\.py)\n", source):  # a plugin file that the page's pipelines may use
            (folder / named[1]).write_text(source)
    (folder / "pipeline.yaml").write_text(code)
    check(folder / "pipeline.yaml", tmp_path)


@pytest.mark.parametrize("name", examples())
def test_example_passes_the_check_after_init(folder, tmp_path, name):
    write_example(name, folder / "pipeline.yaml")
    check(folder / "pipeline.yaml", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_stage_reference_is_current():
    assert stage_reference.PAGE.read_text() == stage_reference.reference(), stage_reference.__doc__
