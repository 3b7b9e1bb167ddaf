"""Sweeps, pairing, `where` and `--set`."""

import pytest

from echoform.contracts import InputError
from echoform.orchestrator.pipeline.expansion import expand
from echoform.orchestrator.pipeline.file import read_pipeline
from tests.orchestrator.project import numbers

DIAMOND = """
    stages:
      n: {uses: Count, tasks: 1, sweep: {first: [1, 10]}}
      left: {uses: Add, from: n, sweep: {plus: [100, 200, 300]}}
      right: {uses: Add, from: n, plus: 1000}
      both: {uses: Add, from: [left, right]}
"""
SHAPES = """
    stages:
      n:
        uses: Count
        sweep: {shape: [plain, {name: wide, width: 2, merge: VV}, {name: wide, width: 3, merge: VV}]}
"""


def variants(project, *overrides):
    return expand(read_pipeline(project.file, overrides))


def test_inputs_pair_on_a_shared_swept_ancestor(project):
    both = project.write(DIAMOND).run().stages["both"]
    assert [(one.sweep, numbers(one)) for one in both] == [
        ({"n.first": first, "left.plus": plus}, [2 * first + plus + 1000])
        for first in (1, 10)
        for plus in (100, 200, 300)
    ]
    assert len(project.calls()) == 2 + 6 + 2 + 6


def test_inputs_with_unrelated_sweeps_multiply(project):
    project.write("""
        stages:
          a: {uses: Count, tasks: 1, sweep: {first: [1, 2]}}
          b: {uses: Count, tasks: 1, sweep: {first: {start: 10, stop: 30, step: 10}}}
          sum: {uses: Add, from: [a, b]}
    """)
    assert [numbers(one)[0] for one in project.run().stages["sum"]] == [11, 21, 31, 12, 22, 32]


def test_where_consumes_its_axis_while_the_others_pair(project):
    project.write(DIAMOND.replace("[left, right]", "[{stage: left, where: {plus: [100, 300]}}, right]"))
    both = project.run().stages["both"]
    assert [(one.sweep, numbers(one)) for one in both] == [({"n.first": 1}, [1403]), ({"n.first": 10}, [1430])]


def test_where_can_name_an_ancestors_axis(project):
    project.write(DIAMOND.replace("[left, right]", "{stage: left, where: {n.first: 10}}"))
    assert [numbers(one)[0] for one in project.run().stages["both"]] == [110, 210, 310]


def test_a_stage_that_gathers_runs_once_on_all_variants(project):
    result = project.write(DIAMOND + "      page: {uses: Page, from: [left, right]}").run()
    assert result.reports == [str(project.store / "latest/page/report.html")]
    lines = (project.store / "latest/page/report.html").read_text().splitlines()
    assert [line.split()[0] for line in lines] == ["left"] * 6 + ["right"] * 2


def test_the_polarization_study_trains_100_models_and_none_twice(project):
    project.write("""
        stages:
          scans: {uses: lab}
          images: {uses: backproject, from: scans}
          pieces: {uses: segment, from: scans, width: 20}
          split: {uses: split, from: pieces, by: group, sweep: {repeat: {start: 1, stop: 10, step: 1}}}
          single:
            {uses: train, from: [pieces, split], model: resnet18,
             sweep: {model.merge: [HH, VV, SUB, AVG, MIX_ROWS, MIX_COL, JOIN]}}
          siamese: {uses: train, from: [pieces, split], model: siamese}
          paired:
            uses: train
            from: [pieces, split, {stage: single, where: {model.merge: [HH, VV]}}]
            sweep: {model: [ensemble, siamese]}
          report: {uses: report, from: [images, single, siamese, paired]}
    """)
    found = variants(project)
    assert [len(found[name]) for name in ("single", "siamese", "paired", "report")] == [70, 10, 20, 1]
    for paired in found["paired"]:
        parents = [parent.sweep for parent, kind in paired.inputs if kind == "model"]
        repeat = paired.sweep["split.repeat"]
        assert parents == [{"split.repeat": repeat, "single.model.merge": merge} for merge in ("HH", "VV")]


def test_a_swept_mapping_shows_as_its_name_and_what_tells_it_apart(project):
    labels = [one.sweep["n.shape"] for one in variants(project.write(SHAPES))["n"]]
    assert labels == ["plain", "wide width=2", "wide width=3"]


def test_set_replaces_a_sweep_on_its_key(project):
    result = project.write(DIAMOND).run("stages.left.plus=5", "stages.n.sweep.first=[2]")
    assert [(one.sweep, numbers(one)) for one in result.stages["both"]] == [({"n.first": 2}, [1009])]


def test_set_reaches_inside_every_swept_mapping(project):
    shapes = [one.stage.shape for one in variants(project.write(SHAPES), "stages.n.shape.merge=HV")["n"]]
    assert [(shape.name, shape.width, shape.merge) for shape in shapes] == [
        ("plain", 1, "HV"),
        ("wide", 2, "HV"),
        ("wide", 3, "HV"),
    ]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("stages.lefty.plus=1", "--set: .*Did you mean 'left'"),
        ("stages.left.plu=1", "--set: .*Did you mean 'plus'"),
        ("stages.left.plus=many", "--set: stages.left.plus: it should be a valid number"),
        ("left.plus=1", r"Did you mean 'stages\.left\.plus'"),
        ("seed", "expected KEY=VALUE"),
        ("stages.left.sweep.plus=[]", "the list is empty"),
        ("stages.left.sweep.plus=[1, 1]", "1 is listed twice"),
        ("stages.left.sweep.plus={start: 0, stop: 1e9}", "limit of 10,000"),
        ("stages.left.sweep.plus={start: 1, stop: 6000}", "12,002 variants; the limit is 10,000"),
        ("stages.left.sweep.plus={start: 5, stop: 1}", "never leads from 5 to 1"),
        ("stages.both.from={stage: left, wher: {plus: 100}}", "unknown name 'wher'. Did you mean 'where'"),
        ("stages.both.from={where: {plus: 100}}", "from.stage: it is required"),
        ("stages.both.from={stage: left, where: 100}", "from.where: it should be a mapping"),
        ("stages.both.from={stage: left, where: {plus: 101}}", "no variant has the value 101"),
        ("stages.both.from={stage: left, where: {pluss: 100}}", "not swept on 'pluss'. Did you mean 'plus'"),
    ],
)
def test_a_wrong_sweep_or_override_is_named(project, override, message):
    with pytest.raises(InputError, match=message):
        variants(project.write(DIAMOND), override)
