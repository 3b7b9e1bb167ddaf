import tracemalloc


def peak_bytes(step):
    """The most that Python and NumPy held at once, beyond what they held before."""
    tracemalloc.start()
    try:
        step()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
