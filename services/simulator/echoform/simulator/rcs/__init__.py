"""The command `orchestrator rcs`. `orchestrator --help` imports this module, so it imports nothing heavy."""

from typing import Annotated

import typer


def rcs(
    context: typer.Context,
    mesh: Annotated[str, typer.Argument(help="A mesh or CAD file, or a built-in vessel such as ferry.")],
    frequency: Annotated[str, typer.Option(metavar="10GHz", help="The middle of the band.")] = "10 GHz",
    bandwidth: Annotated[
        str | None,
        typer.Option(metavar="150MHz", help="By default, 200 range cells along the target. 0 gives the RCS alone."),
    ] = None,
    theta: Annotated[
        list[str] | None,
        typer.Option(metavar="ANGLES", help="Degrees from +z: a number or START:STOP:STEP; repeatable. [default: 90]"),
    ] = None,
    phi: Annotated[
        list[str] | None, typer.Option(metavar="ANGLES", help="Degrees from +x toward +y. [default: 0:359:1]")
    ] = None,
    isar: Annotated[
        list[str] | None,
        typer.Option(metavar="ANGLES|none", help="The phi of each ISAR image. [default: the one nearest to 30]"),
    ] = None,
    hot_spots: Annotated[
        int, typer.Option(min=0, max=36, metavar="N", help="At the N strongest aspects. 0 keeps the mesh out.")
    ] = 3,
    level: Annotated[
        str | None, typer.Option(metavar="DBSM|2.5m2", help="Give the share of each cut above this RCS.")
    ] = None,
    sector: Annotated[float, typer.Option(metavar="DEGREES", help="The width of the sectors in the table.")] = 45.0,
    units: Annotated[str | None, typer.Option(metavar="mm", help="The file's unit, unless it states one.")] = None,
    length: Annotated[str | None, typer.Option(metavar="130m", help="Scale it to this length instead.")] = None,
    up: Annotated[str | None, typer.Option(metavar="AXIS", help="The file's axis that points up.")] = None,
    forward: Annotated[str | None, typer.Option(metavar="AXIS", help="The file's axis that points ahead.")] = None,
    as_built: Annotated[
        bool, typer.Option("--as-built", help="Show it both as drawn and as built: out of true, with small fittings.")
    ] = False,
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Another parameter of simulate: bounces=3, target.material=..."
        ),
    ] = None,
    store: Annotated[str, typer.Option(metavar="PATH_OR_URL", help="Where outputs are kept.")] = "runs",
    address: Annotated[str | None, typer.Option(metavar="RAY|none", help="As for run.")] = None,
) -> None:
    """Plot a mesh's hot spots, RCS against angle, range against aspect and an ISAR image, and write its RCS as CSV."""
    from .options import read_angles, read_hertz, read_targets
    from .pipeline import RcsPipeline

    looks = None
    if isar:
        looks = [] if [text.casefold() for text in isar] == ["none"] else read_angles("isar", isar)
    pipeline = RcsPipeline(
        *read_targets(mesh, as_built, units=units, length=length, up=up, forward=forward),
        frequency=read_hertz("frequency", frequency, gt=0),
        bandwidth=None if bandwidth is None else read_hertz("bandwidth", bandwidth, ge=0),
        theta=read_angles("theta", theta or ["90"]),
        phi=read_angles("phi", phi or ["0:359:1"]),
        looks=looks,
        hot_spots=hot_spots,
        report={"level": level, "sector": sector},
        overrides=overrides or (),
    )
    for page in pipeline.run(context.obj, store, address):
        print(f"Table: {page.removesuffix('report.html')}rcs.csv")
