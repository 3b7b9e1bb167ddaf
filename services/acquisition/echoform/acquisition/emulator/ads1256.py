"""The ADS1256 as its serial port sees it. Its figures come from the datasheet, and none from the driver."""

from collections.abc import Callable

from ..errors import Violation

T = 1 / 7.68e6  # s: one period of the master clock
_EPSILON = 1e-10  # s: rounding of the virtual clock
_PIPELINE = 40e-6  # s by which the end of a result's input lies before its DRDY
# DRATE code: samples per second, settling time t18 in ms, self-calibration time in ms
RATES = {
    0xF0: (30000, 0.21, 0.596), 0xE0: (15000, 0.25, 0.696), 0xD0: (7500, 0.31, 0.896), 0xC0: (3750, 0.44, 1.3),
    0xB0: (2000, 0.68, 2.0), 0xA1: (1000, 1.18, 3.6), 0x92: (500, 2.18, 6.6), 0x82: (100, 10.18, 31.2),
}  # fmt: skip
STATUS, MUX, ADCON, DRATE = range(4)
_RESET_VALUES = (0x30, 0x01, 0x20, 0xF0, 0xE0)
_NOT_EMULATED = (0x0E, 0x00, 0x1F, 0x00)  # bit order, auto-calibration and buffer; sensor currents and gain
WAKEUP, RDATA, RREG, WREG, SELFCAL, SYNC = 0x00, 0x01, 0x10, 0x50, 0xF0, 0xFC

MeanVolts = Callable[[int, float, float], float]
"""The mean voltage of an input between two times. One that is not wired, such as AINCOM, is at 0 V."""


class EmulatedAds1256:
    """Results are worked out only when they can be seen, so that idle time costs nothing.

    What a careless driver would get from the chip, it gets here: stale results, mixtures of two voltages, clipping, and
    a lost reply after 32 data periods. The filter is a plain average. Features that the rig does not need are refused.
    """

    def __init__(self, mean_volts: MeanVolts, noise: Callable[[], float], reference: float, stays_halted: bool) -> None:
        """`stays_halted` is whether SYNC holds while the chip is deselected. The datasheet does not say."""
        self._mean_volts, self._noise, self._reference, self._stays_halted = mean_volts, noise, reference, stays_halted
        self.conversions = 0
        """How many times it has been synchronised."""
        self.frozen = False
        """A fault: the result never changes."""
        self._result = bytes(3)
        self._reply_is_result = False
        self._last_clock = -1.0
        self._halted = False
        self._offered_index = -1
        self.reset(0.0)

    def reset(self, now: float) -> None:
        self._registers = bytearray(_RESET_VALUES)
        self._command, self._reply = bytearray(), bytearray()
        self._old_mux = (self._registers[MUX], -1.0)
        self._adopt_rate()
        self._calibrate(now)

    def next_ready(self) -> float | None:
        """When DRDY is next low, if ever. It may be low already."""
        return None if self._halted else self._first_ready + (self._read_index + 1) * self._period

    def deselect(self, now: float) -> None:
        if now < self._last_clock + 8 * T - _EPSILON:
            raise Violation("t10: the ADC's chip select rose within 8 clock periods of the last bit")
        if self._command and not self._timed_out(now):
            raise Violation(f"the ADC's chip select cut command {self._command.hex(' ')} short")
        self._command, self._reply = bytearray(), bytearray()
        if self._halted and not self._stays_halted:
            self._restart(now + self._settling)

    def exchange(self, sent: bytes, now: float, byte_time: float) -> bytes:
        if byte_time < 32 * T - _EPSILON / 100 or byte_time > 80 * self._period:
            raise Violation(f"an SPI clock of {8 / byte_time:.0f} Hz is outside the ADC's range")
        if self._timed_out(now):
            self._command, self._reply = bytearray(), bytearray()
        received = bytearray(len(sent))
        for index, byte in enumerate(sent):
            if now < self._not_before - _EPSILON:
                raise Violation(f"{self._rule}: byte {byte:02x} came {(self._not_before - now) * 1e6:.2f} us early")
            end = now + byte_time
            if self._reply:
                received[index] = self._shift_out(now, end)
            elif self._halted and byte not in (WAKEUP, SYNC):
                raise Violation(f"SYNC must be followed by WAKEUP, not by {byte:02x}")
            elif self._command or byte & 0xF0 in (RREG, WREG):
                self._continue_register_command(byte, now, end)
            else:
                self._execute(byte, now, end)
            now = end
        self._last_clock = now
        return bytes(received)

    def _timed_out(self, now: float) -> bool:
        return now - self._last_clock >= 32 * self._period

    def _pause(self, until: float, rule: str) -> None:
        self._not_before, self._rule = until, rule

    def _shift_out(self, now: float, end: float) -> int:
        if self._reply_is_result and (index := self._index_at(now)) > self._offered_index:
            # An update in mid-read replaces the bytes that are still to come.
            self._latch(now)
            self._reply[:], self._offered_index = self._result[-len(self._reply) :], index
        if len(self._reply) == 1:
            if self._reply_is_result:
                self._read_index = self._offered_index
            self._pause(end + 4 * T, "t11")
        return self._reply.pop(0)

    def _continue_register_command(self, byte: int, now: float, end: float) -> None:
        self._command.append(byte)
        if len(self._command) < 2:
            return
        opcode, further, *values = self._command
        first, last = opcode & 0x0F, (opcode & 0x0F) + further
        if last >= len(self._registers):
            raise Violation(f"command {self._command.hex(' ')} names no register that is emulated")
        if opcode & 0xF0 == RREG:
            ready = self.next_ready()
            self._registers[STATUS] = _RESET_VALUES[STATUS] | (ready is None or ready > now)
            self._reply, self._reply_is_result = self._registers[first : last + 1], False
            self._pause(end + 50 * T, "t6")
            self._command.clear()
        elif len(values) > further:
            self._pause(end + 4 * T, "t11")
            self._latch(end)
            for address, value in enumerate(values, first):
                self._write_register(address, value, end)
            self._command.clear()

    def _write_register(self, address: int, value: int, now: float) -> None:
        if address > DRATE or value & _NOT_EMULATED[address]:
            raise Violation(f"{value:02x} in register {address} is not emulated")
        before, self._registers[address] = self._registers[address], value
        if address == MUX and value != before:
            self._old_mux = (before, now)
        if address == DRATE and value != before:
            self._adopt_rate()
            self._restart(now + self._settling)

    def _execute(self, opcode: int, now: float, end: float) -> None:
        if opcode == WAKEUP:
            if self._halted:
                self._restart(now + self._settling)
                self.conversions += 1
        elif opcode == SYNC:
            self._latch(end)
            self._halted = True
            self._pause(end + 24 * T, "t11")
        elif opcode == RDATA:
            self._offer_result(end)
            self._pause(end + 50 * T, "t6")
        elif opcode == SELFCAL:
            self._calibrate(end)
        else:
            raise Violation(f"command {opcode:02x} is unknown, or not emulated")

    def _offer_result(self, now: float) -> None:
        if not self._calibrated:
            raise Violation("a result was read after a change of rate with no calibration")
        self._latch(now)
        self._offered_index = self._index_at(now)
        if 0 <= self._offered_index <= self._read_index:
            raise Violation("a result was read while DRDY was high")
        self._reply, self._reply_is_result = bytearray(self._result), True

    def _adopt_rate(self) -> None:
        if self._registers[DRATE] not in RATES:
            raise Violation(f"{self._registers[DRATE]:02x} is no data rate that is emulated")
        rate, settling, calibration = RATES[self._registers[DRATE]]
        self._period, self._settling, self._calibration = 1 / rate, settling / 1000, calibration / 1000
        self._calibrated = False

    def _calibrate(self, now: float) -> None:
        self._calibrated = True
        self._restart(now + self._calibration)
        self._pause(self._first_ready, "the ADC is calibrating")

    def _restart(self, first_ready: float) -> None:
        self._first_ready, self._halted = first_ready, False
        self._latched_index = self._read_index = self._offered_index = -1

    def _index_at(self, now: float) -> int:
        """The newest result since the last restart, from 0; -1 before the first."""
        elapsed = now - self._first_ready + _EPSILON
        return int(elapsed / self._period) if elapsed >= 0 else -1

    def _latch(self, now: float) -> None:
        if self._halted or (index := self._index_at(now)) <= self._latched_index or self.frozen:
            return
        self._latched_index = index
        ready = self._first_ready + index * self._period
        start, end = ready - self._settling + _EPSILON, ready - _PIPELINE
        old_mux, switched = self._old_mux
        mux = self._registers[MUX] if switched <= start else old_mux  # a result is stale until it has settled
        plus, minus = self._mean_volts(mux >> 4, start, end), self._mean_volts(mux & 0x0F, start, end)
        if max(plus, minus) > 5.1:
            raise Violation(f"an ADC input is at {max(plus, minus):.2f} V, above its supply")
        code = round((plus - minus + self._noise()) * 0x7FFFFF / (2 * self._reference))
        self._result = max(-0x800000, min(0x7FFFFF, code)).to_bytes(3, signed=True)
