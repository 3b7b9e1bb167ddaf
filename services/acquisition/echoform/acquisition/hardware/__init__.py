"""Drivers. They speak to a `Board`, which is a Raspberry Pi or the emulator."""
