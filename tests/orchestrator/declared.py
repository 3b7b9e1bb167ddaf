"""A machine with declared cores and GPUs, on which tasks take their estimated time on a clock of its own."""

from collections import Counter

from echoform.orchestrator import run
from echoform.orchestrator.execution.machines import Node
from echoform.orchestrator.execution.on_ray import _OnRay
from echoform.orchestrator.execution.tasks import attempt


class Declared(_OnRay):
    """As on Ray, a task starts once its share is free. Its code runs at the moment when it ends."""

    def __init__(self, cpus, gpus, slowness=1):
        """`slowness` multiplies each estimate for a GPU."""
        self.nodes, self.slowness = [Node(cpus, gpus)], slowness
        self.now, self.cold_gpus, self.busy = 0.0, gpus, Counter()
        self.submitted, self.waiting, self.ends = [], [], {}

    def run(self, project, *overrides, monkeypatch):
        monkeypatch.setattr(run, "open_executor", lambda *_: self)
        return project.run(*overrides, store=project.folder / f"store-{len(list(project.folder.glob('store-*')))}")

    def check(self, store, works):
        pass

    def submit(self, ticket, among):
        self.submitted.append(ticket)
        self.waiting.append(ticket)

    def cancel(self, ticket):
        self.waiting.remove(ticket) if ticket in self.waiting else self.ends.pop(ticket)

    def collect(self):
        for ticket in list(self.waiting):
            cpus, gpus = self.used(*self.ends, ticket)
            if cpus <= self.nodes[0].cpus and gpus <= self.nodes[0].gpus:
                self.waiting.remove(ticket)
                self.ends[ticket] = self.now + self.seconds(ticket)
        ticket = min(self.ends, key=self.ends.get)
        for name, used in zip(("cpus", "gpus"), self.used(*self.ends), strict=True):
            self.busy[name] += used * (self.ends[ticket] - self.now)
        self.now = self.ends.pop(ticket)
        return [(ticket, attempt(*ticket.call))]

    def used(self, *tickets):
        return sum(ticket.share.cpus for ticket in tickets), sum(ticket.share.gpus for ticket in tickets)

    def seconds(self, ticket):
        stage, plan = ticket.planned.assignment.stage, ticket.planned.plan
        estimates = [stage.estimate_seconds(plan[place]) for place in ticket.places]
        if not ticket.share.gpus:
            return sum(seconds.cpu for seconds in estimates)
        self.cold_gpus -= 1
        start = stage.resources().gpu_start if self.cold_gpus >= 0 else 0
        return start + self.slowness * sum(seconds.gpu for seconds in estimates)

    @property
    def on_gpus(self):
        return [ticket for ticket in self.submitted if ticket.share.gpus]
