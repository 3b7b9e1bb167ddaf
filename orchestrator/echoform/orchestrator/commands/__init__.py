"""The work behind each command, and the exit codes that they share."""

FAILED, BAD_INPUT = 1, 2
