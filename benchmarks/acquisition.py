"""The rig on the emulator: sweep times against the datasheet, and what the commands cost in CPU time and memory.

python benchmarks/acquisition.py [OPTIONS OF SERVE, with absolute paths]
"""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import measure_command, timed

from echoform.acquisition import read_campaign
from echoform.acquisition.campaign import Campaign
from echoform.acquisition.emulator.ads1256 import RATES
from echoform.acquisition.order import Order, ScanName
from echoform.acquisition.presets import emulated_rig
from echoform.acquisition.rig import Rig
from echoform.acquisition.rig_file import Emulator
from echoform.acquisition.scanning import Scan
from echoform.acquisition.service.client import acquire

COMMAND = [sys.executable, "-m", "echoform.acquisition"]
TOKEN = "a-token-for-the-benchmark"
SETTLING = {rate: milliseconds / 1000 for rate, milliseconds, _ in RATES.values()}


def print_sweep_times():
    print("ADC rate  us for each SPI or GPIO call  sweep ms  floor ms  ratio")
    for rate, call_time in [(30000, 0), (30000, 5e-6), (30000, 20e-6), (7500, 0), (1000, 0)]:
        settings = emulated_rig()
        converter = settings.converter.model_copy(update={"rate": rate})
        with Rig(
            settings.model_copy(update={"converter": converter, "emulator": Emulator(call_time=call_time)})
        ) as rig:
            rig.radar.sweep("HH")
            rig.board.wait(settings.sweep.flyback)  # as a move of the carriage does
            began = rig.board.now()
            rig.radar.sweep("HH")
            seconds, floor = rig.board.now() - began, settings.sweep.points * SETTLING[rate]
        print(f"{rate:8}  {call_time * 1e6:28.0f}  {seconds * 1e3:8.0f}  {floor * 1e3:8.0f}  {seconds / floor:5.2f}")


def print_commands():
    for arguments in (["--help"], ["check", "--rig", "emulated"], ["scan", "--rig", "emulated"]):
        seconds = measure_command(*COMMAND, *arguments).cpu_seconds
        print(f"acquisition {' '.join(arguments)}: {seconds:.2f} s of CPU")


def print_memory():
    line, environment = [*COMMAND, "serve", "--rig", "emulated", "--port", "0"], {"ECHOFORM_TOKEN": TOKEN}
    with subprocess.Popen(
        [*line, *sys.argv[1:]], stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as service:
        try:
            url = re.search(r"http://\S+", service.stdout.readline())[0]
            acquire(url, ScanName("served"), Order(), token=TOKEN)
            kilobytes = int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{service.pid}/status").read_text())[1])
        finally:
            service.terminate()
    print(f"acquisition serve, idle after a scan: {kilobytes * 1024 / 1e6:.0f} MB")


def add_scan(rig, campaign, name):
    Scan.begin(rig, campaign, name, Order(positions=1)).run()


def print_campaign_times():
    """Small scans, so that the campaign's own costs show."""
    settings = emulated_rig()
    sweep, world = settings.sweep.model_copy(update={"points": 8}), Emulator(carriage=0)
    with (
        Rig(settings.model_copy(update={"sweep": sweep, "emulator": world})) as rig,
        Campaign(Path("many")).writing() as campaign,
    ):
        for count in (10, 100):
            names = [ScanName(f"scene-{n}") for n in range(len(campaign.finished()), count)]
            adding = statistics.mean(timed(add_scan, rig, campaign, name)[1] for name in names)
            reading = timed(read_campaign, campaign.folder)[1] / count
            print(f"a campaign of {count}: {adding * 1e3:.0f} ms of CPU to add a scan, {reading * 1e3:.0f} to read one")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print_sweep_times()
        print_commands()
        print_memory()
        print_campaign_times()
