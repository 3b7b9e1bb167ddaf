"""The DAC8532 as its serial port sees it."""

from collections import deque

from ..errors import Violation

SETTLING = 10e-6  # s
_REMEMBERED = 32  # changes of one output; more than fit in the ADC's filter at any rate that a sweep can use


class EmulatedDac8532:
    def __init__(self, reference: float) -> None:
        self._volts_per_code = reference / 65536
        self._word = b""
        self._buffers = [0.0, 0.0]
        self.history = [deque([(-1.0, 0.0)], _REMEMBERED) for _ in "AB"]
        """For each output: when it settled, and at how many volts. Both are at 0 V after power-up."""

    def volts(self, output: int) -> float:
        return self.history[output][-1][1]

    def deselect(self) -> None:
        word, self._word = self._word, b""
        if 0 < len(word) < 3:
            raise Violation(f"the DAC's chip select cut word {word.hex(' ')} short")

    def receive(self, sent: bytes, end: float) -> None:
        word = self._word = self._word + sent
        if len(word) < 3:
            return
        if len(word) > 3:
            raise Violation("the DAC got more than 24 bits under one chip select")
        control = word[0]
        if control & 0xC3:
            raise Violation(f"the DAC's reserved bits, or those that power it down, are set in {word.hex(' ')}")
        self._buffers[control >> 2 & 1] = (word[1] << 8 | word[2]) * self._volts_per_code
        if control & 0x10:
            self.history[0].append((end + SETTLING, self._buffers[0]))
        if control & 0x20:
            self.history[1].append((end + SETTLING, self._buffers[1]))
