"""A stage that brings stored echoes or profiles into a benchmark's pipeline."""

from echoform.contracts import Dataset, InputPath, Stage


class Stored(Stage):
    gives = ("echoes", "profiles")

    path: InputPath

    def outputs(self):
        return (Dataset(self.path).kind,)

    def plan(self, job):
        return Dataset(self.path).blocks()

    def run(self, job, task):
        return [Dataset(self.path).read(task)]
