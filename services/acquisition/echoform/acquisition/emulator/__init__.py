"""A register-level stand-in for the rig: strict about protocol and timing, on a virtual clock."""
