"""Radar echoes of meshes by shooting and bouncing rays with physical optics (SBR-PO), and simulated lab scenes."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .notebook import hot_spots, simulate, simulate_isar, simulate_lab
    from .solver.solver import Echo, Solver, scatter
    from .surfaces import Material, Sea

__all__ = ["Echo", "Material", "Sea", "Solver", "hot_spots", "scatter", "simulate", "simulate_isar", "simulate_lab"]
_PLACES = dict.fromkeys(("hot_spots", "simulate", "simulate_isar", "simulate_lab"), ".notebook")
_PLACES |= dict.fromkeys(("Echo", "Solver", "scatter"), ".solver.solver")
_PLACES |= dict.fromkeys(("Material", "Sea"), ".surfaces")


def __getattr__(name: str) -> Any:
    from echoform.contracts.lazy import exported  # here, since `orchestrator --help` must not wait for NumPy

    return exported(__name__, name, _PLACES)
