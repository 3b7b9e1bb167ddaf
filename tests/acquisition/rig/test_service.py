import json
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest

from echoform.acquisition.errors import RigError
from echoform.acquisition.importing.scans import ImportScans
from echoform.acquisition.order import Order, ScanName
from echoform.acquisition.presets import emulated_rig
from echoform.acquisition.service.access import token_file
from echoform.acquisition.service.client import acquire
from echoform.acquisition.stages import Acquire
from echoform.contracts import InputError, load
from echoform.contracts.testing import run_stage
from echoform.features.backproject import backproject
from echoform.orchestrator.run import run_pipeline
from tests.acquisition.rig.rigs import (
    POSITIONS,
    TURNED,
    Y,
    assert_measured,
    in_sweep,
    is_parked,
    settings,
    write_rig,
)
from tests.waiting import wait_until

SCAN = "/api/scans/bottle/1"


def status_when(http, condition):
    return wait_until(lambda: condition(status := http.get(SCAN).json()) and status)


def finished(http):
    return status_when(http, lambda status: status["state"] in ("done", "stopped"))


def test_the_real_scan_comes_back_through_emulator_drivers_and_http(serve, reference_data, tmp_path):
    file = next((reference_data / "gbsar_pi_example").glob("*.txt"))
    band = {"center": 24e9, "bandwidth": 1.3e9, "points": 1024}
    stored = run_stage(ImportScans(path=file, step=0.005, frequency=band), tmp_path / "imported")["scans"]
    scan = acquire(serve(emulated_rig(Path(stored.location))).url, ScanName("real"), Order())

    original, replayed = np.loadtxt(file).T, scan["signal"][0, 0]
    slope = np.abs(np.diff(original, axis=0, prepend=original[:1], append=original[-1:]))
    code = 5 / 2**16 / (1.8 / 1023)  # of the DAC, in sweep points
    rounding = np.full((1024, 1), code / 2)
    rounding[[0, -1]] = code  # the ends round inwards, to stay within the limits
    assert (np.abs(replayed - original) <= rounding * np.maximum(slope[1:], slope[:-1]) + 6 * 10e-6).all()

    x, y = np.arange(0, 0.75, 0.002), np.arange(0.2, 0.5, 0.002)
    echoes = replayed - replayed.mean(axis=1, keepdims=True)
    image = np.abs(backproject(echoes, scan["frequency"], scan["position"], x, y, range_offset=0.1))
    row, column = np.unravel_index(image.argmax(), image.shape)
    assert (x[column], y[row]) == pytest.approx((0.614, 0.338), abs=0.005)
    assert (image[row] > image.max() / 2**0.5).sum() * 0.002 <= 0.01


def test_start_watch_and_view(serve):
    http = serve(settings()).http
    assert http.put(SCAN, json={"labels": "glass"}).status_code == 202
    status = finished(http)
    assert (status["state"], status["sweeps"], status["labels"]) == ("done", POSITIONS, ["glass"])
    assert http.get("/api/scans").json() == [status]
    view = http.get(f"{SCAN}/view?since=3").json()
    profile = view["sweeps"][0]["profile"]  # straight in front of the reflector
    assert np.argmax(profile) * view["range_step"] == pytest.approx(Y, abs=0.02)
    assert max(profile) == pytest.approx(20 * np.log10(0.03 / Y**2), abs=0.5)


def test_a_pipeline_gets_no_scan_with_lost_steps_until_someone_says_so(serve):
    service = serve(settings(emulator={"fault": "slipping"}))
    with pytest.raises(RigError, match=r"not in use.*lost steps"):
        acquire(service.url, ScanName("bottle"), Order(labels="glass", note="lid off"))
    status = service.http.patch(SCAN, json={"use": True, "labels": "metal"}).json()
    assert (status["use"], status["note"], len(status["warnings"])) == (True, "lid off", 1)
    assert acquire(service.url, ScanName("bottle"), Order())["label"].tolist() == ["metal"]


@pytest.mark.parametrize("sweeps", [0, 2])
def test_the_reason_for_a_stop_outlasts_a_restart(serve, sweeps):
    http = serve(settings(emulator={"fault": "open tuning wire", "fault_after": in_sweep(sweeps + 1)})).http
    http.put(SCAN, json={})
    stopped = finished(http)
    http = serve(settings()).http
    assert "tuning input" in stopped["error"] and http.get("/api/scans").json() == [stopped]
    assert http.get("/api/next?scene=bottle").json()["take"] == (2 if sweeps else 1)
    assert http.delete(SCAN).status_code == 204 and http.get("/api/scans").json() == []


def test_a_stopped_scan_is_drawn_with_its_own_frequencies(serve):
    http = serve(settings(emulator={"fault": "drdy high", "fault_after": in_sweep(3)})).http
    http.put(SCAN, json={})
    finished(http)
    view = http.get(f"{SCAN}/view").json()
    assert serve(settings(sweep={"points": 64, "bandwidth": 1e9})).http.get(f"{SCAN}/view").json() == view


def test_everything_but_the_bare_page_needs_the_token(serve):
    http = serve(settings()).http
    document = http.get("/openapi.json").json()
    routes = [(method, path) for path, methods in document["paths"].items() for method in methods]
    assert len(routes) == 14
    for method, path in [*routes, ("get", "/openapi.json")]:
        for offered in ("", "Bearer", "Bearer wrong", "Bearer ž".encode()):
            response = http.request(method, path.format(scene="bottle", take=1), headers={"Authorization": offered})
            assert response.status_code == 401
    assert http.get("/api/scans").json() == []
    for path in ("/", "/page.js", "/plots.js", "/search.js", "/page.css"):
        response = http.get(path, headers={"Authorization": ""})
        assert response.is_success and "://" not in response.text


def test_a_name_is_never_repeated_or_overwritten(serve):
    service = serve(settings())
    first = acquire(service.url, ScanName("bottle"), Order(labels="glass"))
    service = serve(settings(scan={"positions": 3}, emulator={"reflectors": []}))  # restarted, with other defaults
    again = acquire(service.url, ScanName("bottle"), Order(labels="glass"))
    np.testing.assert_array_equal(again["signal"], first["signal"])
    for order in ({"labels": "metal"}, {"positions": 2}):
        response = service.http.put(SCAN, json=order)
        assert response.status_code == 409 and "names another scan" in response.text
    service.campaign.scan_path(ScanName("bottle")).rename("archived")
    assert serve(settings()).http.put(SCAN, json={}).status_code == 409
    assert service.rig.board.adc.conversions == 0


def test_two_clients_at_once(serve):
    service = serve(settings(modules=[TURNED]))  # it waits for its operator, and so stays busy
    with ThreadPoolExecutor(8) as pool:
        scenes = ["bottle", "can"] * 4
        answers = list(pool.map(lambda scene: service.http.put(f"/api/scans/{scene}/1", json={}), scenes))
    assert sorted(answer.status_code for answer in answers) == [200] * 3 + [202] + [409] * 4
    (winner,) = service.http.get("/api/scans").json()
    assert {answer.json()["detail"] for answer in answers if answer.is_error} == {
        f"'{winner['scene']}.1' is being scanned. Wait until it ends, or cancel it"
    }


def test_confirm_cancel_restart_and_resume(serve):
    def confirm(pol):
        request = status_when(http, lambda status: pol in (status["request"] or ""))["request"]
        for _ in range(2):  # the second click must not answer the next request
            http.post(f"{SCAN}/confirm", json={"request": request})

    service = serve(settings(modules=[TURNED]))
    http = service.http
    http.put(SCAN, json={})
    confirm("HH")
    status_when(http, lambda status: "VV" in (status["request"] or ""))
    cancelled = http.post(f"{SCAN}/cancel").json()
    assert (cancelled["state"], cancelled["sweeps"]) == ("stopped", POSITIONS) and is_parked(service.rig)

    service = serve(settings(modules=[TURNED]))
    http = service.http
    with pytest.raises(RigError, match="stopped after 6 of 12 sweeps"):
        acquire(service.url, ScanName("bottle"), Order())
    assert http.get(SCAN).json()["error"] == "cancelled"
    http.post(f"{SCAN}/resume")
    confirm("HH")  # to measure some kept sweeps again
    confirm("VV")
    scan = acquire(service.url, ScanName("bottle"), Order())
    assert_measured(scan["signal"][0, 0], "HH")
    assert_measured(scan["signal"][0, 1], "VV")


def test_bad_requests_are_refused_with_a_reason(serve):
    http = serve(settings()).http
    for path, content in [
        ("/api/scans/.hidden/1", "{}"),
        ("/api/scans/a%5Cb/1", "{}"),
        ("/api/scans/a%2Fb/1", "{}"),
        ("/api/scans//1", "{}"),
        ("/api/scans/bottle/0", "{}"),
        (SCAN, "{"),
        (SCAN, "[" * 60_000),
        (SCAN, b"\xff\xfe\xfd"),
        (SCAN, '{"step": NaN}'),
        (SCAN, '{"step": "1e999 m"}'),
        (SCAN, '{"labels": "\\ud800"}'),
        (SCAN, '{"\\ud800": 1}'),
        (SCAN, '{"labels": [1]}'),
        (SCAN, '{"postions": 3}'),
        (SCAN, '{"positions": 10001}'),
        (SCAN, '{"start": "2 m"}'),
        (SCAN, json.dumps({"labels": ["a"] * 101})),
    ]:
        response = http.put(path, content=content, headers={"Content-Type": "application/json"})
        assert response.status_code in (400, 422) and isinstance(response.json()["detail"], str), content[:40]
    assert http.get(f"{SCAN}/download").status_code == 404
    assert http.get("/api/scans").json() == []


@pytest.mark.parametrize("length", ["Content-Length: 65537", "Transfer-Encoding: chunked"])
def test_a_large_request_is_refused_before_its_body_is_sent(serve, length):
    service = serve(settings())
    with socket.create_connection(("127.0.0.1", httpx.URL(service.url).port), timeout=30) as connection:
        head = f"PUT {SCAN} HTTP/1.1\r\nHost: rig\r\nAuthorization: Bearer {service.token}\r\n{length}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_download_that_unpacks_to_more_than_any_scan_is_refused(serve, monkeypatch):
    monkeypatch.setattr("echoform.acquisition.service.client._MOST_BYTES", 1000)
    with pytest.raises(RigError, match="too large to be a scan"):
        acquire(serve(settings()).url, ScanName("bottle"), Order(positions=1))


def test_a_pipeline_orders_a_scan_once(serve, monkeypatch):
    service = serve(settings())
    stage = {"uses": "acquire", "name": "bottle", "labels": "glass", "step": "1 cm", "service": service.url}
    Path("pipeline.yaml").write_text(json.dumps({"stages": {"scan": stage}}))
    for store in ("first", "second"):
        run_pipeline(Path("pipeline.yaml"), store=store, address="none")
        output = Path(store, "latest/scan")
        assert_measured(load(output)["signal"][0, 0])
        assert load(output)["label"].tolist() == ["glass"]
        assert service.token not in (output / "zarr.json").read_text()
    assert service.campaign.finished() == [ScanName("bottle")]
    monkeypatch.setenv("ECHOFORM_TOKEN", "another-token-altogether")
    with pytest.raises(InputError, match="refuses the token"):
        run_stage(Acquire(name="bottle", service=service.url), Path("third"))


def test_a_fault_reaches_the_pipeline_in_plain_words_and_the_scan_resumes(serve):
    def run(rig, **options):
        stage = {"uses": "acquire", "name": "bottle", "service": serve(rig).url, **options}
        Path("pipeline.yaml").write_text(json.dumps({"stages": {"scan": stage}}))
        return run_pipeline("pipeline.yaml", address="none").failures

    ((_, _, failure),) = run(settings(emulator={"fault": "drdy high", "fault_after": in_sweep(3)}))
    assert "after 2 of 6 sweeps: the ADC's DRDY is stuck high" in failure.message and not failure.trace
    assert not run(settings(), resume=True)
    assert_measured(load("runs/latest/scan")["signal"][0, 0])


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="it reads /proc")
def test_the_command_serves_loopback_idles_small_and_stops_in_order(spawn, monkeypatch):
    monkeypatch.delenv("ECHOFORM_TOKEN")
    process = spawn("serve", "--rig", write_rig(Path("rig.yaml"), emulator={"pace": 1}), "--port", 0)
    greeting = process.stdout.readline()
    url, token = re.search(r"http://127\.0\.0\.1:\d+", greeting)[0], token_file().read_text().strip()
    assert token not in greeting and token_file().stat().st_mode & 0o777 == 0o600
    acquire(url, ScanName("short"), Order(positions=1))
    assert int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 < 150e6
    libraries = Path(f"/proc/{process.pid}/maps").read_text()
    assert not re.search("/(torch|ray|numba|scipy)/", libraries)
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
        http.delete("/api/scans/short/1")
        http.put(SCAN, json={"positions": 60})
        status_when(http, lambda status: status["sweeps"])
    process.send_signal(signal.SIGTERM)
    _, said = process.communicate(timeout=60)
    assert process.returncode == 0 and "bottle.1 stopped: cancelled" in said
    assert Path("campaign/unfinished/bottle.1.journal").exists()
