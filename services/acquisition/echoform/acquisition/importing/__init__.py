"""Importing measured files. Every file takes one path:

1. `formats` gives its columns or arrays, each under its heading.
2. `labelled` picks the measured values, and keeps the other columns as their labels.
3. `sweeps` lays that table out as (sweep, channel, point).
4. `scans`, `echoes` or `profiles` makes the dataset, of the files that `catalogue` puts together.

Each step uses what it gets or refuses it by name, but for what docs/importing.md lists as left out. A file from
`orchestrator export` states its whole layout, so `exports` reads it in one step. An error that is raised as a
`FileError` gets the name of the file that is being read.
"""
