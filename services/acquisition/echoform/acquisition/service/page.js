"use strict";
// Users' text reaches the page through textContent only.

const POLL_MS = 400;
const MARGIN = { left: 70, right: 24, top: 26, bottom: 42 };
const $ = (id) => document.getElementById(id);

let token = location.hash.slice(1) || sessionStorage.getItem("token") || "";
history.replaceState(null, "", location.pathname);
let rig = null;
let scans = [];
let shown = null; // the status of the scan on display
let view = { key: "", sweeps: [], rangeStep: 0 };
let refreshing = Promise.resolve();

const pathOf = (scan) => `scans/${encodeURIComponent(scan.scene)}/${scan.take}`;
const isRunning = (scan) => scan.state === "scanning" || scan.state === "waiting";

async function call(method, path, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("The service cannot be reached.");
  });
  if (response.status === 401) {
    rig = null;
    $("sign-in").hidden = false;
    $("bench").hidden = true;
    throw new Error("The token is not valid.");
  }
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}
const get = async (path) => (await call("GET", path)).json();

function say(id, text) {
  $(id).textContent = text ?? "";
  $(id).hidden = !text;
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** A handler that shows its failure, and then brings the page up to date. */
const action = (work) => async (event) => {
  event?.preventDefault();
  try {
    say("problem", "");
    await work();
    await refresh();
  } catch (error) {
    say("problem", error.message);
  }
};

async function connect() {
  rig = await get("rig");
  sessionStorage.setItem("token", token);
  $("sign-in").hidden = true;
  $("bench").hidden = false;
  $("band").textContent = `${rig.band}, ${rig.pol.join(" and ")}`;
  $("emulated").hidden = !rig.emulated;
  $("feedback-choice").hidden = !rig.feedback;
  $("positions").value = rig.defaults.positions;
  $("step").value = +(rig.defaults.step * 1000).toPrecision(9);
  $("averages").value = rig.defaults.averages;
}

async function start(scene, labels, feedback) {
  scans = await get("scans");
  const takes = scans.filter((scan) => scan.scene === scene && scan.sweeps).map((scan) => scan.take);
  if (takes.length && !confirm(`Take ${scene} again? Its earlier takes are kept, but no longer used.`)) return;
  const order = { labels, feedback, note: $("note").value, step: `${$("step").value} mm` };
  Object.assign(order, { positions: +$("positions").value, averages: +$("averages").value });
  shown = await (await call("PUT", pathOf({ scene, take: Math.max(0, ...takes) + 1 }), order)).json();
}

/** One at a time, or two would fetch the same sweeps. */
const refresh = () => (refreshing = refreshing.catch(() => {}).then(update));

async function update() {
  if (!rig) return;
  const before = JSON.stringify(scans);
  const running = scans.find(isRunning);
  const progress = running && (await get(pathOf(running)));
  if (progress && isRunning(progress)) scans = scans.map((scan) => (scan === running ? progress : scan));
  else [scans, rig] = await Promise.all([get("scans"), get("rig")]);
  const justStarted = !running && scans.find(isRunning);
  shown = justStarted || (shown && scans.find((scan) => pathOf(scan) === pathOf(shown))) || scans[0];
  if (JSON.stringify(scans) !== before) showCampaign();
  $("background-missing").hidden = rig.background_today;
  $("start").disabled = $("background").disabled = scans.some(isRunning);
  $("scan").hidden = !shown;
  if (shown) await showScan(shown);
}

function showCampaign() {
  const rows = scans.map((scan) => {
    const link = Object.assign(element("button", scan.scene), { className: "link" });
    link.onclick = action(() => (shown = scan));
    const cells = [link, String(scan.take), scan.labels.join(" | "), scan.time.slice(0, 16).replace("T", " "), scan.state];
    return element("tr", ...cells.map((cell) => element("td", cell)));
  });
  $("scans").replaceChildren(...rows);
}

async function showScan(scan) {
  // A finished scan lists its sweeps in another order than a running one.
  const key = `${pathOf(scan)} ${scan.time} ${scan.state === "done"}`;
  const fresh = key !== view.key;
  const next = fresh ? { key, sweeps: [] } : view;
  const had = next.sweeps.length;
  while (next.sweeps.length < scan.sweeps) {
    const more = await get(`${pathOf(scan)}/view?since=${next.sweeps.length}`);
    if (!more.sweeps.length) break;
    next.sweeps.push(...more.sweeps);
    next.rangeStep = more.range_step;
  }
  view = next;
  $("title").textContent = `${scan.scene}, take ${scan.take}`;
  $("state").textContent = scan.state;
  Object.assign($("progress"), { max: scan.total, value: scan.sweeps });
  $("count").textContent = `${scan.sweeps} of ${scan.total} sweeps`;
  $("cancel").hidden = !isRunning(scan);
  $("resume").hidden = scan.state !== "stopped" || !scan.sweeps;
  $("download").hidden = scan.state !== "done";
  $("request").hidden = !scan.request;
  $("request-text").textContent = scan.request;
  say("error", scan.error && `Stopped: ${scan.error}.`);
  say("warnings", scan.warnings.join(" "));
  $("verdicts").hidden = !scan.verdicts.length;
  $("verdicts").replaceChildren(...scan.verdicts.map((verdict) => {
    const basis = ` (${Math.round(verdict.confidence * 100)}% ${verdict.likeliest}, from ${verdict.positions} positions)`;
    return element("li", element("b", verdict.label), basis);
  }));
  if (fresh) $("pol").replaceChildren(...scan.plan.pol.map((pol) => new Option(pol)));
  if (fresh || view.sweeps.length > had) draw();
}

function draw() {
  const sweeps = view.sweeps.filter((sweep) => sweep.pol === $("pol").value);
  drawHeatmap(sweeps, shown.plan);
  drawProfile(sweeps.at(-1), shown.plan);
}

/** Clear a canvas, and draw a titled frame. Each axis is [label, first value, last value]. */
function frame(canvas, title, across, up) {
  const pen = canvas.getContext("2d");
  const [left, top] = [MARGIN.left, MARGIN.top];
  const [width, height] = [canvas.width - left - MARGIN.right, canvas.height - top - MARGIN.bottom];
  const x = (value) => left + ((value - across[1]) / (across[2] - across[1])) * width;
  const y = (value) => top + height - ((value - up[1]) / (up[2] - up[1])) * height;
  pen.reset();
  Object.assign(pen, { font: "14px system-ui, sans-serif", fillStyle: "#e1e7ef", textBaseline: "middle" });
  pen.fillRect(left, top, width, height);
  pen.fillStyle = "#1b2430";
  pen.fillText(title, left, top / 2);
  pen.textAlign = "right";
  for (const value of ticks(up[1], up[2])) pen.fillText(value, left - 6, y(value));
  pen.textAlign = "center";
  for (const value of ticks(across[1], across[2])) pen.fillText(value, x(value), top + height + 12);
  pen.fillText(across[0], left + width / 2, top + height + 32);
  pen.rotate(-Math.PI / 2);
  pen.fillText(up[0], -top - height / 2, 10);
  pen.resetTransform();
  return { pen, left, top, width, height, x, y };
}

function ticks(first, last) {
  const decade = 10 ** Math.floor(Math.log10((last - first) / 6));
  const step = [1, 2, 5, 10].map((factor) => factor * decade).find((size) => (last - first) / size <= 7);
  const values = [];
  for (let n = Math.ceil(first / step); n * step <= last; n++) values.push(+(n * step).toPrecision(9));
  return values;
}

function drawHeatmap(sweeps, plan) {
  const points = sweeps[0]?.signal.length ?? 1;
  const mean = new Float64Array(points);
  if ($("remove-mean").checked && sweeps.length > 1) {
    for (const sweep of sweeps) sweep.signal.forEach((volts, point) => (mean[point] += volts / sweeps.length));
  }
  const rows = sweeps.map((sweep) => sweep.signal.map((volts, point) => volts - mean[point]));
  const peak = rows.flat().reduce((most, volts) => Math.max(most, Math.abs(volts)), 1e-9);
  const across = ["Position, cm", (plan.start - plan.step / 2) * 100, (plan.start + (plan.positions - 0.5) * plan.step) * 100];
  const title = sweeps.length ? `Signal: blue is −${+peak.toPrecision(2)} V, red is +${+peak.toPrecision(2)} V` : "Signal";
  const { pen, left, top, width, height } = frame($("heatmap"), title, across, ["Sweep, %", 0, 100]);
  const image = new ImageData(plan.positions, points);
  rows.forEach((row, index) => row.forEach((volts, point) => {
    const tint = (volts > 0 ? [178, 24, 43] : [33, 102, 172]).map((full) => 255 - ((255 - full) * Math.abs(volts)) / peak);
    image.data.set([...tint, 255], 4 * ((points - 1 - point) * plan.positions + sweeps[index].position));
  }));
  const cells = new OffscreenCanvas(image.width, image.height);
  cells.getContext("2d").putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(cells, left, top, width, height);
}

function drawProfile(sweep, plan) {
  if (!sweep) return frame($("profile"), "Range profile", ["Range, m", 0, 1], ["dBV", -80, 0]);
  const highest = Math.ceil(Math.max(...sweep.profile) / 10) * 10;
  const title = `Range profile at ${+((plan.start + sweep.position * plan.step) * 100).toPrecision(6)} cm`;
  const across = ["Range, m", 0, (sweep.profile.length - 1) * view.rangeStep];
  const { pen, x, y } = frame($("profile"), title, across, ["dBV", highest - 70, highest]);
  sweep.profile.forEach((level, cell) => pen.lineTo(x(cell * view.rangeStep), y(Math.max(level, highest - 70))));
  Object.assign(pen, { strokeStyle: "#1c5fb0", lineWidth: 2 }).stroke();
}

async function download() {
  const href = URL.createObjectURL(await (await call("GET", `${pathOf(shown)}/download`)).blob());
  Object.assign(element("a"), { href, download: `${shown.scene}.${shown.take}.zip` }).click();
  URL.revokeObjectURL(href);
}

$("sign-in").onsubmit = action(() => ((token = $("token").value.trim()), connect()));
$("order").onsubmit = action(() => start($("scene").value.trim(), $("labels").value, $("feedback").checked));
$("background").onclick = action(() => start(`background-${rig.today}`, "background", false));
$("cancel").onclick = action(() => call("POST", `${pathOf(shown)}/cancel`));
$("resume").onclick = action(() => call("POST", `${pathOf(shown)}/resume`));
$("confirm").onclick = action(() => call("POST", `${pathOf(shown)}/confirm`, { request: $("request-text").textContent }));
$("download").onclick = action(download);
$("pol").onchange = $("remove-mean").onchange = draw;

async function poll(failure = "") {
  const failed = await refresh().then(() => "", (error) => error.message);
  if (failed || failure === $("problem").textContent) say("problem", failed);
  setTimeout(poll, scans.some(isRunning) ? POLL_MS : 3 * POLL_MS, failed);
}

if (token) action(connect)();
else $("sign-in").hidden = false;
poll();
