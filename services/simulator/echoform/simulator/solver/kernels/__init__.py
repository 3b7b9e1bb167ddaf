"""Code that numba compiles, from the same source, for the CPU and for CUDA.

Nothing here allocates: each thread works in a `Scratch`, and reports when that is too small.
"""
