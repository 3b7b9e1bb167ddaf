"""A plan whose tasks carry the data, since the files need not be on the machine that runs them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from echoform.contracts import Data

BLOCK_BYTES = 32 * 2**20


@dataclass(frozen=True)
class LazyBlocks(Sequence[Data]):
    """Reads each block only when it is asked for, so that a folder of any size passes through little memory."""

    read: Callable[[slice], Data]
    items: int
    """How many there are for `read` to take a slice of."""
    item_bytes: int

    def __len__(self) -> int:
        return len(self._starts())

    def __getitem__(self, index: Any) -> Any:
        starts = self._starts()
        return self.read(slice(starts[index], starts[index] + starts.step))

    def _starts(self) -> range:
        return range(0, self.items, max(1, BLOCK_BYTES // max(1, self.item_bytes)))
