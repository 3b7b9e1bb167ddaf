"""The emulator against the datasheets: raw bytes and waits, with no driver."""

import pytest

from echoform.acquisition.emulator.board import EmulatedBoard
from echoform.acquisition.errors import Violation
from tests.acquisition.rig.rigs import FOUR_COILS, HH, VV, settings

DRDY, RESET, PDWN, ADC, DAC = 17, 18, 27, 22, 23
STEP, DIRECTION, SLEEP, COILS = 6, 13, 19, (6, 13, 19, 26)
VOLTS_PER_CODE = 5 / (2**23 - 1)


def powered(mode=1, clock=1e6, **changes):
    board = EmulatedBoard(settings(modules=[HH, VV], emulator={"noise": 0}, **changes))
    motor = dict.fromkeys(COILS, False) | {SLEEP: "rail" not in changes}
    board.claim(dict.fromkeys((RESET, PDWN, ADC, DAC), True) | {20: False, 21: True} | motor, [DRDY, 16])
    board.open_spi("/dev/spidev0.0", mode, clock)
    board.wait(0.01)
    return board


def play(board, *steps):
    """Hex is sent, a number is microseconds to wait, a dict sets pins, and `ready` waits for DRDY."""
    reply = None
    for step in steps:
        if step == "ready":
            assert board.wait_for_low(DRDY, 1)
        elif isinstance(step, str):
            reply = board.transfer(bytes.fromhex(step))
        elif isinstance(step, dict) and len(step) == 1:
            board.set(*next(iter(step.items())))
        elif isinstance(step, dict):
            board.set_together(step)
        else:
            board.wait(step * 1e-6)
    return reply


def dac(word):
    return 2, {ADC: True}, {DAC: False}, word, {DAC: True}, {ADC: False}


def volts(reply):
    return int.from_bytes(reply, signed=True) * VOLTS_PER_CODE


def coils(bits):
    return {pin: bit == "1" for pin, bit in zip(COILS, bits, strict=True)}


SELECT, READ, SYNC = {ADC: False}, ("01", 7, "000000"), ("fc", 4, "00")
SLOW_ON_MONITOR = (SELECT, "51 02 68 20 a1", 1, "f0", "ready")  # AIN6 against AINCOM, at 1000 samples a second


def test_registers_have_their_reset_values():
    reply = play(powered(), SELECT, "10 04", 7, "00" * 5)
    assert (reply[0] >> 4, reply[1:].hex(" ")) == (3, "01 20 f0 e0")


@pytest.mark.parametrize(("rate_code", "settling"), [("f0", 0.21e-3), ("b0", 0.68e-3), ("82", 10.18e-3)])
def test_drdy_falls_t18_after_wakeup(rate_code, settling):
    board = powered()
    play(board, SELECT, f"53 00 {rate_code}", 1, "fc", 4)
    woken = board.now()
    play(board, "00")
    assert board.get(DRDY)
    play(board, "ready")
    assert board.now() - woken == pytest.approx(settling)


def test_it_reproduces_stale_mixed_clipped_and_lost_results():
    board = powered()
    assert volts(play(board, *SLOW_ON_MONITOR, *dac("10 4000"), 10, *SYNC, "ready", *READ)) == pytest.approx(1.25)
    stale = play(board, 1, "ready", *dac("10 8000"), 10, *SYNC, *READ)
    assert volts(stale) == pytest.approx(1.25)
    assert volts(play(board, "ready", *READ)) == pytest.approx(2.5)
    assert 1.5 < volts(play(board, 400, *dac("10 4000"), "ready", *READ)) < 2.2
    assert play(board, 1, "ready", "01", 33_000, "000000") == bytes(3)
    board = powered(converter={"adc_reference": 1})
    assert play(board, *SLOW_ON_MONITOR, *dac("10 8000"), 10, *SYNC, "ready", *READ) == b"\x7f\xff\xff"


def test_a_negative_input_is_in_twos_complement():
    reply = play(powered(), *SLOW_ON_MONITOR, *dac("10 4000"), "51 00 86", 10, *SYNC, "ready", *READ)
    assert volts(reply) == pytest.approx(-1.25)


def test_the_dac_buffers_until_it_is_loaded():
    board = powered()
    play(board, *dac("00 4000"))
    assert (board.dac.volts(0), board.dac.volts(1)) == (0, 0)
    play(board, *dac("34 8000"))
    assert (board.dac.volts(0), board.dac.volts(1)) == (1.25, 2.5)


BREACHES = {
    "mode 1": ({"mode": 0}, [SELECT, "00"]),
    "SPI clock": ({"clock": 1_953_125}, [SELECT, "00"]),
    "selected at once": ({}, [SELECT, {DAC: False}]),
    "t6": ({}, [SELECT, "01 000000"]),
    "t10": ({}, [SELECT, "00", {ADC: True}]),
    "t11": ({}, [SELECT, "fc 00"]),
    "t16": ({}, [{RESET: False}, {RESET: True}]),
    "cut command": ({}, [SELECT, "50 01 00", 2, {ADC: True}]),
    "unknown": ({}, [SELECT, "77"]),
    "names no register": ({}, [SELECT, "1b 00"]),
    "no data rate": ({}, [SELECT, "53 00 20"]),
    "calibrating": ({}, [SELECT, "f0", 100, "01"]),
    "PDWN is low": ({}, [{PDWN: False}, SELECT, "00"]),
    "command 03 is unknown, or not emulated": ({}, [SELECT, "03"]),
    "followed by WAKEUP": ({}, [SELECT, "fc", 4, "01"]),
    "DRDY was high": ({}, [*SLOW_ON_MONITOR, *READ, 1, *READ]),
    "no calibration": ({}, [SELECT, "53 00 a1", "ready", *READ]),
    "02 in register 0 is not emulated": ({}, [SELECT, "50 00 02"]),
    "above its supply": (
        {"converter": {"dac_reference": 5.5}},
        [*SLOW_ON_MONITOR, *dac("10 ff00"), 10, *SYNC, "ready", *READ],
    ),
    "cut word": ({}, dac("10 40")),
    "reserved bits": ({}, dac("50 4000")),
    "outside its limits": ({}, [{20: True}]),
    "two modules": ({}, [*dac("10 4000"), *dac("24 4000"), {20: True}, {21: False}]),
    "still waking": ({}, [{SLEEP: False}, 100, {STEP: True}]),
    "shorter than 1.9": ({}, [{SLEEP: False}, 2000, {STEP: True}, 1, {STEP: False}]),
    "change of DIR": ({}, [{SLEEP: False}, 2000, {DIRECTION: True}, {STEP: True}]),
    "end of the rail": ({}, [{SLEEP: False}, 2000, *[{STEP: True}, 2, {STEP: False}, 2] * 300]),
    "opposite": ({"rail": FOUR_COILS}, [coils("1010")]),
    "jumped": ({"rail": FOUR_COILS}, [coils("1000"), 9000, coils("0110")]),
    "faster": ({"rail": FOUR_COILS}, [coils("1000"), coils("1100"), 1000, coils("0100")]),
}


@pytest.mark.parametrize("rule", BREACHES)
def test_it_flags(rule):
    options, steps = BREACHES[rule]
    with pytest.raises(Violation, match=rule):
        play(powered(**options), *steps)
