"""Pipeline stages that give measured scans. Both work in `plan`, where the files, token and tunnel are."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from echoform.contracts import Data, InputPath, Job, Stage
from echoform.contracts.units import Metres

from .campaign import Campaign
from .importing.lazy import LazyBlocks
from .order import MAX_TAKE, Order, ScanName, check_scene
from .reading import CampaignReader
from .rig_file import MAX_POSITIONS
from .service import DEFAULT_PORT
from .service.access import find_token


class _GivesScans(Stage):
    gives: ClassVar[tuple[str, ...]] = ("scans",)
    origin = "measured"

    def run(self, job: Job, task: Data) -> Sequence[Data]:
        return [task]


class ReadCampaign(_GivesScans):
    """Read the scans of a campaign, as its scenes.csv labels and chooses them."""

    path: InputPath
    """The campaign's folder."""
    range_offset: Metres | None = None
    """The radar's internal delay, in place of the rig file's."""

    def files(self) -> list[Path]:
        campaign = Campaign(self.path)
        return [path for path in (campaign.sheet_path, campaign.scans_folder) if path.exists()]

    def preflight(self) -> None:
        CampaignReader(self.path)

    def plan(self, job: Job) -> Sequence[Data]:
        reader = CampaignReader(self.path, self.range_offset)
        return LazyBlocks(reader.read, len(reader.names), reader.first["signal"].nbytes)


class Acquire(_GivesScans, Order):
    """Order a scan from `acquisition serve`. Each take is measured once."""

    requires: ClassVar[tuple[str, ...]] = ("httpx",)
    extra: ClassVar[str] = "serve"

    name: Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(check_scene)]
    """The scene."""
    take: int = Field(1, ge=1, le=MAX_TAKE)
    """Raise it to measure the scene again."""
    positions: int | None = Field(None, ge=1, le=MAX_POSITIONS)
    service: str = Field(f"http://127.0.0.1:{DEFAULT_PORT}", pattern=r"^https?://[\w.\[\]:-]+(/[\w./-]*)?$")
    """Its address. The token is in ECHOFORM_TOKEN or ~/.config/echoform/token."""
    resume: bool = False
    """Go on with an interrupted scan. Its objects must not have moved."""

    def preflight(self) -> None:
        find_token()

    def plan(self, job: Job) -> Sequence[Data]:
        from .service.client import acquire  # it needs httpx, which the base install lacks

        return [acquire(self.service, ScanName(self.name, self.take), self, self.resume)]
