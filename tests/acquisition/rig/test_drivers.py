import random

import numpy as np
import pytest

from echoform.acquisition.emulator.board import EmulatedBoard
from echoform.acquisition.errors import RigError
from echoform.acquisition.hardware.dac8532 import TuningOutput
from echoform.acquisition.rig import Rig
from echoform.contracts import InputError
from tests.acquisition.rig.rigs import FOUR_COILS, HH, POINTS, VV, assert_measured, expected, is_parked, settings


def sweep_at_start(rig, pol="HH", averages=1):
    rig.find_home()
    rig.carriage.move_to(0)
    return rig.radar.sweep(pol, averages)


@pytest.mark.parametrize("rate", [30000, 15000, 7500, 3750, 2000, 1000, 500, 100])
def test_two_iq_modules_measure_the_closed_form(rate):
    with Rig(settings(modules=[HH | {"q": 1}, VV | {"q": 3}], converter={"rate": rate})) as rig:
        for pol in ("HH", "VV", "HH"):
            reading = sweep_at_start(rig, pol)
            assert (reading.signal.dtype, reading.clipped, reading.retakes) == (np.complex64, 0, 0)
            assert_measured(reading.signal[:, None], pol, [0])
    assert is_parked(rig)


def test_a_sweep_takes_within_a_fifth_of_the_datasheets_floor():
    with Rig(settings(sweep={"points": 1024})) as rig:
        sweep_at_start(rig)
        began = rig.board.now()
        rig.radar.sweep("HH")
        assert 1 < (rig.board.now() - began) / (1024 * 0.21e-3) < 1.2  # t18 for each point; the flyback counts too


def test_averaging_lowers_noise_by_its_root():
    with Rig(settings(emulator={"noise": 0.02})) as rig:
        errors = [sweep_at_start(rig, averages=16).signal - expected()[:, 0].real for _ in range(6)]
    assert np.std(errors) == pytest.approx(0.02 / 4, rel=0.15)


class BusyPi(EmulatedBoard):
    """Loses the processor before one call in fifty, for between 10 us and 10 ms."""

    def __init__(self, settings, seed):
        super().__init__(settings)
        self.random = random.Random(seed)
        for name in ("transfer", "set", "get", "now"):
            setattr(self, name, self._interrupted(getattr(self, name)))

    def _interrupted(self, call):
        def late(*arguments):
            if self.random.random() < 0.02:
                self.wait(10 ** self.random.uniform(-5, -2))
            return call(*arguments)

        return late


def test_pre_emption_anywhere_costs_time_and_never_a_wrong_sample():
    retakes, iq = 0, settings(modules=[HH | {"q": 1}], emulator={"carriage": 0})
    for seed in range(100):
        with Rig(iq, board=BusyPi(iq, seed)) as rig:
            reading = sweep_at_start(rig)
        assert_measured(reading.signal[:, None], "HH", [0])
        retakes += reading.retakes
    assert retakes > 100


def test_clipped_samples_are_counted():
    with Rig(settings(modules=[HH | {"clips": [2.3, 2.8]}])) as rig:
        level = 2.5 + expected()[:, 0].real
        assert 0 < sweep_at_start(rig).clipped == ((level <= 2.3) | (level >= 2.8)).sum() < POINTS


@pytest.mark.parametrize("motor", [{}, FOUR_COILS, {"reverse": True}, FOUR_COILS | {"home": None}])
def test_the_carriage_lands_within_half_a_step_despite_slack(motor):
    rail = motor | {"steps_per_mm": 4.0758}
    with Rig(settings(rail=rail, emulator={"slack": 0.001}), ask=lambda request: None) as rig:
        rig.find_home()
        rig.carriage.move_to(0)
        origin = rig.board.rail.position
        for position in (*np.arange(1, 30) * 0.005, 0.03, 0.698, 0.0):
            rig.carriage.move_to(position)
            assert rig.board.rail.position - origin == pytest.approx(position, abs=0.5e-3 / 4.0758 + 1e-9)
        assert abs(rig.carriage.go_home()) <= 1e-3 / 4.0758
    assert is_parked(rig)


def test_travel_and_voltage_limits_hold_in_the_drivers():
    with Rig(settings()) as rig:
        with pytest.raises(RigError, match="find its home"):
            rig.carriage.move_to(0.1)
        rig.find_home()
        for position in (-0.001, 0.699, float("nan")):
            with pytest.raises(InputError, match="off the rail"):
                rig.carriage.move_to(position)
        output = TuningOutput(rig.board, rig.settings.converter, rig.settings.modules[0])
        for volts in (0.699, 2.501, float("nan")):
            with pytest.raises(InputError, match="limits"):
                output.set_volts(volts)
        with pytest.raises(InputError, match="limits"):
            output.write(32769)


def test_a_wrong_vref_jumper_is_found_before_anything_transmits():
    with Rig(settings(converter={"dac_reference": 3.3}, emulator={"dac_reference": 5})) as rig:
        with pytest.raises(RigError, match=r"as if dac_reference were 5\.0 V"):
            rig.radar.sweep("HH")
        assert not rig.board.hands.modules[0].on
