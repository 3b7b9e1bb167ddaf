"""A bar for each stage with the time left; plain lines where the console is not a terminal."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from .cache.identity import Work
from .cache.store import Record
from .execution.tasks import Failure

_SECONDS_BETWEEN_LINES = 30


@dataclass
class _StageProgress:
    """Counted in variants, of which a finished task is a fraction."""

    bar: bars.TaskID
    total: int = 0
    shares: dict[Work, float] = field(default_factory=dict)
    done: float = 0.0
    free: float = 0.0
    """The part of `done` that took no time: cached, or kept from a run that was stopped."""
    ended: Counter[str] = field(default_factory=Counter)
    started: float | None = None
    advanced: float = 0.0

    @property
    def status(self) -> str:
        now = time.monotonic()
        elapsed = 0.0 if self.started is None else now - self.started
        if self.ended.total() == self.total:
            counts = ", ".join(f"{count} {word}" if self.total > 1 else word for word, count in self.ended.items())
            return counts if self.started is None else f"{counts} in {_duration(self.advanced - self.started)}"
        if self.started is None:
            return "waiting"
        if self.done - self.free < 1e-9:
            return f"{_duration(elapsed)} so far"
        pace = (self.advanced - self.started) / (self.done - self.free)
        left = pace * (self.total - self.done) - (now - self.advanced)
        return f"{self.done / self.total:.0%}, {_duration(elapsed)} so far, {_duration(max(0.0, left))} left"


class _StatusColumn(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        return Text(task.fields["stage"].status if "stage" in task.fields else "")


class Progress:
    def __init__(self, works: Sequence[Work], console: Console) -> None:
        self._console = console
        name = bars.TextColumn("{task.description}", markup=False)
        self._bars = bars.Progress(name, bars.BarColumn(), _StatusColumn(), console=console, refresh_per_second=4)
        self._stages: dict[str, _StageProgress] = {}
        for stage_name, total in Counter(work.variant.entry.name for work in works).items():
            stage = self._stages[stage_name] = _StageProgress(self._bars.add_task(stage_name, total=total), total)
            self._bars.update(stage.bar, stage=stage)
        self._last_line = time.monotonic()

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        with self._bars if self._console.is_terminal else contextlib.nullcontext():
            yield

    def begin(self, work: Work) -> None:
        stage = self._stages[work.variant.entry.name]
        if stage.started is None:
            stage.started = time.monotonic()
            self._line(f"{work.variant.entry.name}: started")

    def advance(self, work: Work, share: float, reused: bool) -> None:
        stage = self._stages[work.variant.entry.name]
        stage.shares[work] = stage.shares.get(work, 0.0) + share
        stage.done += share
        stage.free += share if reused else 0.0
        stage.advanced = time.monotonic()
        self._bars.update(stage.bar, completed=stage.done)

    def end(self, work: Work, outcome: Record | Failure, cached: bool) -> None:
        stage, word = self._stages[work.variant.entry.name], "cached" if cached else "done"
        if isinstance(outcome, Failure):
            word = "skipped" if outcome.follows else "failed"
            if not outcome.follows:
                self.warn(f"{work.variant} failed: {outcome.message}")
        self.advance(work, 1 - stage.shares.get(work, 0.0), reused=word != "done")
        stage.ended[word] += 1
        if stage.ended.total() == stage.total and stage.started is not None:
            self._line(f"{work.variant.entry.name}: {stage.status}")

    def warn(self, message: str) -> None:
        self._console.print(Text(message, "yellow"), soft_wrap=True)

    def tick(self) -> None:
        if time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            for name, stage in self._stages.items():
                if stage.started is not None and stage.ended.total() < stage.total:
                    self._line(f"{name}: {stage.status}")

    def _line(self, text: str) -> None:
        self._last_line = time.monotonic()
        if not self._console.is_terminal:
            self._console.print(Text(text), soft_wrap=True)


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.{seconds < 10:d}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
