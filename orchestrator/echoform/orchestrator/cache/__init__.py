"""What identifies an output, and where it is kept."""
