"""A bar for each stage with the time left; plain lines where the console is not a terminal."""

import contextlib
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from ..cache.identity import Work
from ..cache.store import OutputRecord
from .tasks import Failure

_SECONDS_BETWEEN_LINES = 30
_LEAST_SHARE = 1e-9  # joining a variant's pieces counts for nothing, and a pace must not divide by that


@dataclass
class _StageProgress:
    """Counted in variants, of which a finished task is a fraction."""

    name: str
    total: int
    shares: dict[Work, float] = field(default_factory=dict)
    done: float = 0.0
    ended: Counter[str] = field(default_factory=Counter)
    history: list[tuple[float, float]] = field(default_factory=list)
    """From its start: each time that a task ended, and how much had been computed by then, as against reused."""

    def __str__(self) -> str:
        now = time.monotonic()
        if self.ended.total() == self.total:
            counts = ", ".join(f"{count} {word}" if self.total > 1 else word for word, count in self.ended.items())
            return f"{counts} in {_duration(self.history[-1][0] - self.history[0][0])}" if self.history else counts
        if not self.history:
            return "waiting"
        so_far = f"{_duration(now - self.history[0][0])} so far"
        if len(self.history) == 1:
            return so_far
        # The pace of the later half, since the first tasks also import and compile. Tasks that end together show no
        # pace, so that half reaches back over at least a quarter of the time.
        (start, _), (last, computed) = self.history[0], self.history[-1]
        earlier = self.history[: (len(self.history) + 1) // 2]
        then, before = next(entry for entry in reversed(earlier) if last - entry[0] >= (last - start) / 4)
        expected, waited = (last - then) / (computed - before) * (self.total - self.done), now - last
        # Tasks that are overdue are slower than those before them: the longer the wait, the more is left.
        return f"{self.done / self.total:.0%}, {so_far}, {_duration(max(expected - waited, waited / 2, 1.0))} left"


class Progress:
    def __init__(self, works: Sequence[Work], console: Console) -> None:
        name, status = (bars.TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[stage]}"))
        self._bars = bars.Progress(name, bars.BarColumn(), status, console=console, refresh_per_second=4)
        totals = Counter(work.variant.entry.name for work in works)
        self._stages = {name: _StageProgress(name, total) for name, total in totals.items()}
        self._bar_of = {x.name: self._bars.add_task(x.name, total=x.total, stage=x) for x in self._stages.values()}
        self._console, self._last_line, self._warned = console, time.monotonic(), set[str]()

    def shown(self) -> contextlib.AbstractContextManager[object]:
        return self._bars if self._console.is_terminal else contextlib.nullcontext()

    def begin(self, work: Work) -> None:
        stage = self._stages[work.variant.entry.name]
        if not stage.history:
            stage.history.append((time.monotonic(), 0.0))
            self._line(f"{stage.name}: started")

    def advance(self, work: Work, share: float, reused: bool) -> None:
        stage = self._stages[work.variant.entry.name]
        stage.shares[work] = stage.shares.get(work, 0.0) + share
        stage.done += share
        if not reused:
            stage.history.append((time.monotonic(), stage.history[-1][1] + max(share, _LEAST_SHARE)))
        self._bars.update(self._bar_of[stage.name], completed=stage.done)

    def restart(self, work: Work) -> None:
        self.advance(work, -self._stages[work.variant.entry.name].shares.get(work, 0.0), reused=True)

    def end(self, work: Work, outcome: OutputRecord | Failure, cached: bool) -> None:
        stage, word = self._stages[work.variant.entry.name], "cached" if cached else "done"
        if isinstance(outcome, Failure):
            word = "skipped" if outcome.follows else "failed"
            if not outcome.follows:
                self.warn(f"{work.variant} failed: {outcome.message}")
        self.advance(work, 1 - stage.shares.get(work, 0.0), reused=word in ("cached", "skipped"))
        stage.ended[word] += 1
        if stage.ended.total() == stage.total and stage.history:
            self._line(f"{stage.name}: {stage}")

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._console.print(Text(message, "yellow"), soft_wrap=True)

    def tick(self) -> None:
        if time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            for stage in self._stages.values():
                if stage.history and stage.ended.total() < stage.total:
                    self._line(f"{stage.name}: {stage}")

    def _line(self, text: str) -> None:
        self._last_line = time.monotonic()
        if not self._console.is_terminal:
            self._console.print(Text(text), soft_wrap=True)


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.{seconds < 10:d}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
