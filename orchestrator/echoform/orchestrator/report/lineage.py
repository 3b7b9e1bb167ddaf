"""What lies upstream of the reported datasets, and where its samples came from."""

from collections.abc import Iterable

from echoform.contracts import Dataset
from echoform.contracts.storage import follow

# By the name of the stage that made the first dataset, without case or hyphens.
_ORIGINS = {
    "simulate": "simulated",
    "lab": "simulated",
    "importscans": "imported",
    "importprofiles": "imported",
    "campaign": "measured",
    "readcampaign": "measured",
    "acquire": "measured",
}


class Lineage:
    """Opens each dataset once, since a hundred models share a few ancestors."""

    def __init__(self) -> None:
        self._opened: dict[str, Dataset] = {}

    def inputs(self, dataset: Dataset) -> list[Dataset]:
        locations = [follow(reference, dataset.location) for reference in dataset.provenance.inputs]
        self._opened |= {location: Dataset(location) for location in locations if location not in self._opened}
        return [self._opened[location] for location in locations]

    def upstream(self, datasets: Iterable[Dataset]) -> list[Dataset]:
        """These datasets and all their ancestors, each once, nearest first."""
        found = list({dataset.location: dataset for dataset in datasets}.values())
        known = {dataset.location for dataset in found}
        for dataset in found:
            for parent in self.inputs(dataset):
                if parent.location not in known:
                    known.add(parent.location)
                    found.append(parent)
        return found

    def origin(self, *datasets: Dataset) -> str:
        """Such as `simulated`, `measured`, or `imported and simulated`."""
        roots = [dataset for dataset in self.upstream(datasets) if not dataset.provenance.inputs]
        return " and ".join(sorted({_origin_of(root) for root in roots})) or "of unstated origin"


def _origin_of(root: Dataset) -> str:
    origin = _ORIGINS.get(root.provenance.stage.casefold().replace("-", ""), "of unstated origin")
    if origin == "measured" and "emulated" in root.layouts and (emulated := root.columns["emulated"]).any():
        return "simulated" if emulated.all() else "partly simulated"
    return origin
