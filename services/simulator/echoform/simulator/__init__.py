"""Radar echoes of meshes by shooting and bouncing rays with physical optics (SBR-PO), and simulated lab scenes."""

import importlib
from typing import TYPE_CHECKING, Any

from .surfaces import Material, Sea

if TYPE_CHECKING:
    from .solver.solver import Echo, Solver, scatter

__all__ = ["Echo", "Material", "Sea", "Solver", "scatter"]


def __getattr__(name: str) -> Any:
    """The solver imports numba, which checking a pipeline never needs."""
    if name in __all__:
        return getattr(importlib.import_module(".solver.solver", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
