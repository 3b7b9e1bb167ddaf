"""Simulate the scene of the measured GBSAR-Pi scan, and draw the two images side by side.

    python benchmarks/measured_scan.py FOLDER/gbsar_pi_example measured-scan.png

The scan is by Filip Turčinović of the University of Zagreb (github.com/filt27/OmegaK).
docs/results-scans.md says what is assumed.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml
from PIL import Image, ImageDraw

from echoform.contracts import load
from echoform.orchestrator.run import run_pipeline

SWEEP = {"center": "24 GHz", "bandwidth": "1.3 GHz", "points": 1024}
RADIUS, HEIGHT = 0.035, 0.2
# x, and the y of the front. A cylinder focuses on its axis, so that is put at the peak; the plastic's is unclear.
OBJECTS = {
    "plastic": (0.108, 0.268, {"permittivity": 3, "loss_tangent": 0.01, "wall": "0.5 mm"}),
    "glass": (0.374, 0.354 - RADIUS, {"permittivity": 6.31, "conductivity": 0.254, "wall": "3.2 mm"}),
    "metal": (0.614, 0.338 - RADIUS, "conductor"),
}
SHOWN_DB, ZOOM, MARGIN = 30, 2, 24


def images(measured: Path) -> dict:
    bottles = {
        name: {"builtin": "cylinder", "radius": RADIUS, "height": HEIGHT, "position": [x, y + RADIUS, 0], "material": m}
        for name, (x, y, m) in OBJECTS.items()
    }
    focus = {"uses": "backproject", "y": {"start": 0.1, "stop": 0.6}, "pixel": "2 mm"}
    stages = {
        "real": {
            "uses": "import-scans",
            "path": str(measured),
            "frequency": SWEEP,
            "step": "5 mm",
            "range_offset": 0.1,
        },
        "made": {
            "uses": "lab",
            "objects": {},
            "surroundings": bottles,
            "scenes": 1,
            "pol": "VV",
            "frequency": SWEEP,
            "rail": {"step": "5 mm", "positions": 150},
        },
        "measured": {**focus, "from": "real"},
        "simulated": {**focus, "from": "made"},
    }
    with tempfile.TemporaryDirectory() as folder:
        (pipeline := Path(folder, "pipeline.yaml")).write_text(yaml.safe_dump({"stages": stages}))
        result = run_pipeline(pipeline, store=Path(folder, "runs"), address="none")
        assert not result.failures, result.failures
        return {name: load(result.stages[name][0].outputs["images"]) for name in ("measured", "simulated")}


def decibels(data) -> np.ndarray:
    return 20 * np.log10(data["image"][0, 0] / data["image"][0, 0].max())


def peaks(data) -> dict:
    """Each object's x and y in metres, and its level in dB below the image's peak."""
    found = {}
    for name, (x, _, _) in OBJECTS.items():
        level = np.where(np.abs(data["x"] - x) < 0.05, decibels(data), -np.inf)
        row, column = np.unravel_index(level.argmax(), level.shape)
        found[name] = data["x"][column], data["y"][row], level.max()
    return found


def panel(title: str, data) -> np.ndarray:
    grey = np.clip(1 + decibels(data)[::-1] / SHOWN_DB, 0, 1).repeat(ZOOM, 0).repeat(ZOOM, 1)
    picture = Image.fromarray(np.pad(np.uint8(255 * grey), ((MARGIN,) * 2, (2 * MARGIN, MARGIN)), constant_values=255))
    draw, x, y = ImageDraw.Draw(picture), data["x"], data["y"]
    draw.text(
        (2 * MARGIN, 4),
        f"{title}: metres along and from the rail; white is the peak, black -{SHOWN_DB} dB",
        0,
        font_size=14,
    )
    for at in range(0, len(x), 50):
        draw.text((2 * MARGIN + ZOOM * at, MARGIN + len(grey) + 4), f"{x[at]:.1f}", 0, anchor="ma", font_size=14)
    for at in range(0, len(y), 50):
        draw.text((2 * MARGIN - 4, MARGIN + len(grey) - ZOOM * at), f"{y[at]:.1f}", 0, anchor="rm", font_size=14)
    return np.asarray(picture)


if __name__ == "__main__":
    both = images(Path(sys.argv[1]).absolute())
    for title, data in both.items():
        for name, (x, y, level) in peaks(data).items():
            print(f"{title:9} {name:7} x {x:.3f} m  y {y:.3f} m  {level:5.1f} dB")
    Image.fromarray(np.hstack([panel(title, data) for title, data in both.items()])).save(sys.argv[2])
