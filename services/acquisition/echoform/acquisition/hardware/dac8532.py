"""One output of TI's DAC8532 16-bit DAC, after datasheet SBAS246B."""

import math

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import InputError

from ..rig_file import Converter, Module
from .board import Board

_WRITE_AND_LOAD = {"A": 0x10, "B": 0x24}
_CODES = 2**16
_SELECT_HIGH = 100e-9  # s, between words


class TuningOutput:
    """The DAC output that tunes one module. No voltage outside the module's limits gets past it."""

    def __init__(self, board: Board, converter: Converter, module: Module) -> None:
        self._board, self._select, self._module = board, converter.dac_select, module
        self._codes_per_volt = _CODES / converter.dac_reference
        self._control = _WRITE_AND_LOAD[module.dac] << 16
        self._lowest = math.ceil(module.limits[0] * self._codes_per_volt)
        self._highest = min(math.floor(module.limits[1] * self._codes_per_volt), _CODES - 1)

    def codes(self, volts: NDArray[np.float64]) -> list[int]:
        """The nearest code inside the limits for each voltage."""
        low, high = self._module.limits
        if not (low - 1e-9 <= volts.min() and volts.max() <= high + 1e-9):
            raise self._refusal(volts.min() if volts.min() < low else volts.max())
        codes: list[int] = np.rint(volts * self._codes_per_volt).clip(self._lowest, self._highest).astype(int).tolist()
        return codes

    def write(self, code: int) -> None:
        if not self._lowest <= code <= self._highest:
            raise self._refusal(code / self._codes_per_volt)
        self._board.set(self._select, False)
        try:
            self._board.transfer((self._control | code).to_bytes(3))
        finally:
            self._board.set(self._select, True)

    def set_volts(self, volts: float) -> None:
        self.write(self.codes(np.array([volts]))[0])
        self._board.wait(_SELECT_HIGH)

    def _refusal(self, volts: float) -> InputError:
        low, high = self._module.limits
        return InputError(f"{volts:g} V is outside {self._module.name}'s limits of {low:g} to {high:g} V")
