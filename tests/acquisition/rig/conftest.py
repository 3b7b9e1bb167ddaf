import contextlib
import subprocess
import sys
import threading
from types import SimpleNamespace

import httpx
import pytest

from echoform.acquisition.campaign import Campaign
from echoform.acquisition.cli import main
from echoform.acquisition.rig import Rig
from echoform.acquisition.service.server import Server
from echoform.acquisition.service.station import Station

TOKEN = "a-token-for-the-tests"


@pytest.fixture(autouse=True)
def _own_folder_and_token(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("ECHOFORM_TOKEN", TOKEN)


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `acquisition` in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["acquisition", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return SimpleNamespace(code=ended.value.code, **capsys.readouterr()._asdict())

    return run


@pytest.fixture
def spawn():
    """Start `acquisition` as a process of its own."""
    with contextlib.ExitStack() as exits:

        def start(*arguments):
            line = [sys.executable, "-m", "echoform.acquisition", *map(str, arguments)]
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            process = exits.enter_context(subprocess.Popen(line, text=True, **pipes))
            exits.callback(process.kill)
            return process

        yield start


@pytest.fixture
def serve(tmp_path):
    """Serve a rig from a thread, on a free loopback port. Serving again stops the last one, as an upgrade would."""
    with contextlib.ExitStack() as exits:

        def start(settings, recogniser=None, port=0):
            exits.close()
            rig = exits.enter_context(Rig(settings))
            campaign = exits.enter_context(Campaign(tmp_path / "campaign").writing())
            station = exits.enter_context(contextlib.closing(Station(rig, campaign, recogniser)))
            server = Server(station, TOKEN, "127.0.0.1", port)
            thread = threading.Thread(target=server.run)
            thread.start()
            exits.callback(thread.join)
            exits.callback(server.stop)
            headers = {"Authorization": f"Bearer {TOKEN}"}
            client = httpx.Client(base_url=server.url, headers=headers, trust_env=False, verify=False, timeout=60)
            return SimpleNamespace(
                url=server.url, token=TOKEN, http=exits.enter_context(client), rig=rig, campaign=campaign
            )

        start.stop = exits.close
        yield start
