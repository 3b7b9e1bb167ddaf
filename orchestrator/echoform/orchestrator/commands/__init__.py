"""The work behind each command other than `run`."""
