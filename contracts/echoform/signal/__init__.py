"""The few NumPy formulas that services must agree on. Import them from their modules."""
