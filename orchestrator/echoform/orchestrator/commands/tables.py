"""Printing rows of text."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

_UNWRAPPED = 1000


def print_table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> None:
    """Cells are never read as markup, and are wrapped only for a terminal."""
    table = Table(box=None, pad_edge=False, show_header=bool(header))
    rows = list(rows)
    for column in range(max(map(len, (header, *rows)))):
        table.add_column(Text(header[column] if header else ""), overflow="fold", no_wrap=column == 0)
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = _UNWRAPPED
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
