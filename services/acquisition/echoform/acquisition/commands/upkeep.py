"""`acquisition check`, `calibrate` and `park`."""

import sys

from echoform.contracts.units import METRES_PER, parse_quantity

from ..calibrate import calibrate as calibrate_rig
from ..check import check_rig
from ..rig import Rig
from ..rig_file import leaves_band
from .bench import Bench


def check(bench: Bench) -> bool:
    """Whether every part is sound."""
    sound = True
    with bench.owning() as rig:
        for finding in check_rig(rig):
            print(f"{'ok     ' if finding.ok else 'PROBLEM'} {finding.part}: {finding.text}.", flush=True)
            sound &= finding.ok
    return sound


def calibrate(bench: Bench, at: list[str], pol: str | None) -> None:
    sweep, distances = bench.settings.sweep, [parse_quantity(text, METRES_PER) for text in at]
    pol = pol.upper() if pol else bench.settings.polarizations[0]
    with bench.owning() as rig:
        found = calibrate_rig(rig, distances, pol)
    module, offset = bench.settings.module_for(pol), f"{found.range_offset * 1000:z.1f} mm"
    print(f"Bandwidth: {found.bandwidth / 1e6:.1f} MHz, where the rig file says {sweep.bandwidth / 1e6:g} MHz.")
    print(f"Range offset: {offset}. Every distance fits within {found.residual * 1000:.1f} mm.")
    if not sweep.allow_out_of_band and leaves_band(sweep.center, found.bandwidth):
        print("warning: this sweep leaves the ISM band. Correct the table before you transmit again", file=sys.stderr)
    rows = ", ".join(f"[{volts:g} V, {hertz / 1e9:.5f} GHz]" for volts, hertz in found.tuning(module, sweep))
    print(f"\nIn the rig file, for {module.name}:\n  tuning: [{rows}]\nand for the sweep:\n  range_offset: {offset}")


def park(bench: Bench) -> None:
    with Rig(bench.settings):
        print("The rig is parked.")
