"""The stages as functions. Each takes `Data`, a `Dataset` or its path, and its stage's parameters by name."""

from typing import Any

from echoform.contracts import Data
from echoform.contracts.direct import Source, call

from .backproject import Backproject
from .compare import Compare
from .hrrp import Hrrp
from .isar import Isar
from .radar import Radar
from .sequence import Sequence
from .split import Split
from .statistics import Statistics


def make_profiles(echoes: Source, seed: int = 0, **parameters: Any) -> Data:
    """Range profiles: `profile` (sample, pol, range), with `range` in metres.

    Args:
        echoes: Over evenly spaced frequencies.
        seed: Of the noise and the range offset.
        parameters: Those of the stage `hrrp`, such as `snr_db` in dB and `range_offset` in metres.

    Example:
        `make_profiles(echoes, snr_db=10, pol="HH")`
    """
    return call(Hrrp, parameters, echoes, seed=seed)


def make_sequences(profiles: Source, split: Source | None = None, **parameters: Any) -> Data:
    """Runs of profiles from neighbouring aspects: `sequence` (sample, pol, look, range).

    Args:
        profiles: Range profiles.
        split: If given, each sequence stays within one of its parts.
        parameters: Those of the stage `sequence`, such as `looks` and `step`.

    Example:
        `make_sequences(profiles, looks=4)`
    """
    return call(Sequence, parameters, profiles, *([] if split is None else [split]))


def make_statistics(profiles: Source, **parameters: Any) -> Data:
    """Statistics of each profile's magnitude in sliding windows: `feature` (sample, pol, window, name).

    Args:
        profiles: Range profiles.
        parameters: Those of the stage `statistics`: the windows' `width` and `step`, in range cells.

    Example:
        `make_statistics(profiles, width=16)`
    """
    return call(Statistics, parameters, profiles)


def make_split(samples: Source, seed: int = 0, **parameters: Any) -> Data:
    """Each sample's `part`: train, validation or test.

    Args:
        samples: Any dataset that has samples.
        seed: Of the random choice of units.
        parameters: Those of the stage `split`, such as `by`, and the shares `test` and `validation` from 0 to 1.

    Example:
        `make_split(profiles, by="sector")`
    """
    return call(Split, parameters, samples, seed=seed)


def make_isar(echoes: Source, seed: int = 0, **parameters: Any) -> Data:
    """ISAR images: `image` (sample, pol, row, column), with `range` and `cross_range` in metres or `doppler` in Hz.

    Args:
        echoes: Simulated or measured, over a band, and close aspects or a run of pulses.
        seed: Of the noise.
        parameters: Those of the stage `isar`, such as `at` and `aperture` in degrees.

    Example:
        `make_isar(echoes, at=[0, 30])`
    """
    return call(Isar, parameters, echoes, seed=seed)


def apply_radar(echoes: Source, seed: int = 0, **parameters: Any) -> Data:
    """A radar at sea: `chance` (sample, range) of detection; or with `range`, the echoes with noise and clutter.

    Args:
        echoes: Calibrated, in free space, and from near the horizon.
        seed: Of the noise and the clutter.
        parameters: Those of the stage `radar`.

    Example:
        `apply_radar(echoes, power="25 kW", pulse_length="1 us", gain=30, beamwidth=1.2, height=30, sea_state=3)`
    """
    return call(Radar, parameters, echoes, seed=seed)


def make_images(scans: Source, **parameters: Any) -> Data:
    """Focused images of rail scans: `image` (sample, pol, y, x), with `y` and `x` in metres.

    Args:
        scans: Measured or simulated.
        parameters: Those of the stage `backproject`. Lengths are in metres, or text such as `5 mm`.

    Example:
        `make_images(read_campaign("campaign"))`
    """
    return call(Backproject, parameters, scans)


def compare_echoes(reference: Source, other: Source, **parameters: Any) -> Data:
    """Both on one grid, as `rcs` (aspect, side, pol, frequency) in dB. The attribute `pairs` has what was found.

    Args:
        reference: Echoes, usually the measured ones.
        other: Echoes of the same target, on any grid.
        parameters: Those of the stage `compare`, such as `angle_offset` in degrees.

    Example:
        `compare_echoes(measured, simulated).attributes["metrics"]`
    """
    return call(Compare, parameters, reference, other)
