"""A Ray head, two workers and an S3 server, in network namespaces that have no route out."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from echoform.orchestrator.execution.embedded import QUIET
from tests.waiting import wait_until

NODES = {  # the head only coordinates, so every task crosses the network
    "head": ("10.213.7.1", "--num-cpus=0"),
    "small": ("10.213.7.2", "--num-cpus=2 --num-gpus=1"),
    "large": ("10.213.7.3", "--num-cpus=4 --num-gpus=2"),
}
HEAD = NODES["head"][0]
ADDRESS = f"{HEAD}:6379"
RAY = Path(sys.executable).with_name("ray")


class Cluster:
    """Workers see `shared`, but an empty folder in place of `private`. They import plugins from `shared/site`."""

    def __init__(self, folder, weed):
        self.shared, self.private, self._folder, self._weed = folder / "shared", folder / "private", folder, weed
        self._name = f"echoform-{secrets.token_hex(3)}"
        self._started = []
        for path in (self.shared / "site", self.private, folder / "home", folder / "s3"):
            path.mkdir(parents=True)
        (folder / "home/ray_bootstrap_config.yaml").write_text("{}")
        self.variables = QUIET | {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "AWS_ENDPOINT_URL": f"http://{HEAD}:8333",
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_EC2_METADATA_DISABLED": "true",
            "HOME": str(folder / "home"),
            "NO_PROXY": "*",
            "no_proxy": "*",
        }

    def __enter__(self):
        self._ray_folder = tempfile.mkdtemp(prefix="ray-", dir="/tmp")
        try:
            self._wire()
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in NODES:
            self.drop(node)
            subprocess.run(["ip", "netns", "delete", f"{self._name}-{node}"])
        for process in self._started:
            process.wait()
        shutil.rmtree(self._ray_folder)

    def on(self, node):
        """What goes before a command to run it there."""
        return ["ip", "netns", "exec", f"{self._name}-{node}"]

    def python(self, code):
        """Run it on the head. `s3` is the S3 server's file system."""
        command = [*self.on("head"), sys.executable, "-c", f"import s3fs; s3 = s3fs.S3FileSystem()\n{code}"]
        return subprocess.run(command, env=os.environ | self.variables, check=True, stdout=subprocess.PIPE, text=True)

    def drop(self, node):
        """As a power cut would."""
        listing = ["ip", "netns", "pids", f"{self._name}-{node}"]
        while pids := subprocess.run(listing, capture_output=True).stdout.split():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)

    def _wire(self):
        def ip(node, *lines):
            for line in lines:
                subprocess.run(["ip", "-n", f"{self._name}-{node}", *line.split()], check=True)

        for node, (address, _) in NODES.items():
            subprocess.run(["ip", "netns", "add", f"{self._name}-{node}"], check=True)
            if node == "head":
                ip(node, "link add lan type bridge")
            else:
                link = f"link add {node} type veth peer name lan netns {self._name}-{node}"
                ip("head", link, f"link set {node} master lan up")
            ip(node, f"address add {address}/24 dev lan", "link set lan up", "link set lo up")

    def _start(self):
        s3 = f"server -s3 -ip={HEAD} -dir=. -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=32"
        self._spawn("head", "s3", [self._weed, *s3.split()], self._folder / "s3")
        for node, (address, resources) in NODES.items():
            ray = [RAY, "start", "--block", f"--node-ip-address={address}", "--object-store-memory=100000000"]
            ray += resources.split()
            if node == "head":
                ray += ["--head", "--include-dashboard=false", "--disable-usage-stats", "--temp-dir", self._ray_folder]
            else:
                hide = 'mount -t tmpfs disk "$0" && mount -t tmpfs disk "$1" && shift && exec "$@"'
                ray = ["unshare", "--mount", "sh", "-c", hide, self.private, self._ray_folder, *ray]
                ray.append(f"--address={ADDRESS}")
            log = self._spawn(node, node, ray, self._folder)
            wait_until(lambda log=log: "Ray runtime started" in log.read_text() or self._check_alive(log))
        self.python('s3.mkdir("echoform")')

    def _spawn(self, node, name, command, folder):
        path = os.pathsep.join(filter(None, (str(self.shared / "site"), os.environ.get("PYTHONPATH"))))
        variables = os.environ | self.variables | {"PYTHONPATH": path, "PYTHONUNBUFFERED": "1"}
        variables["RAY_enable_worker_prestart"] = "0"
        with (log := self._folder / f"{name}.log").open("w") as file:
            command = [*self.on(node), *command]
            self._started.append(subprocess.Popen(command, cwd=folder, env=variables, stdout=file, stderr=file))
        return log

    def _check_alive(self, log):
        assert all(process.poll() is None for process in self._started), f"see the logs beside {log}"
