"""Simulated rail scans of lab objects, in the near field."""
