"""The SBR-PO solver: mesh preparation and scheduling here, the compiled physics in `kernels`."""
