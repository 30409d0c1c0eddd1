// The records are made by explorer.py. Names are only ever set as text.
const byId = (id) => document.getElementById(id);
const reels = JSON.parse(byId("reels").textContent);
const MILLISECONDS_A_FRAME = 80;

const reel = () => reels[byId("reel").selectedIndex];
const frames = () => reel().frames;
const current = () => byId("frame").valueAsNumber;
const isDeformed = () => rows.some((row) => row.slider.valueAsNumber !== 0);

function unpack(text, Kind) {
  return new Kind(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

// SVG path data for a frame that is moved by amounts[k] along mode k, in the units of its Int16s.
function outline(frame, amounts) {
  const xy = Int32Array.from((frame.xy ??= unpack(frame.points, Int16Array)));
  amounts.forEach((amount, mode) => {
    if (!amount || mode >= frame.shares.length) return;
    const field = (frame.fields ??= unpack(frame.modes, Int8Array)).subarray(mode * xy.length);
    const scale = (amount * frame.reach * 32767) / 127;
    for (let at = 0; at < xy.length; at++) xy[at] += scale * field[at];
  });
  const ring = (end, at) => xy.subarray(2 * frame.rings[at], 2 * end).join(" ");
  return frame.rings.slice(1).map((end, at) => `M${ring(end, at)}${frame.closed ? "Z" : ""}`).join("");
}

// The nearest frame with modes, on the side of `direction` if there is one there.
function nearestWithModes(at, direction) {
  const cost = (other) => Math.abs(other - at) + ((other - at) * direction < 0 ? frames().length : 0);
  const found = frames().flatMap((frame, other) => (frame.modes ? [other] : []));
  return found.reduce((best, other) => (cost(other) < cost(best) ? other : best));
}

function drawRow(row, mode, frame) {
  row.element.hidden = mode >= frame.shares.length;
  if (row.element.hidden) return;
  const amount = row.slider.valueAsNumber;
  const along = (sign) => outline(frame, rows.map((_, other) => (other === mode ? 0.7 * sign : 0)));
  row.element.querySelector(".minus").setAttribute("d", along(-1));
  row.element.querySelector(".plus").setAttribute("d", along(1));
  row.element.querySelector("small").textContent = `${Math.round(100 * frame.shares[mode])}% of the variance`;
  row.element.querySelector("output").textContent =
    `${amount > 0 ? "+" : ""}${(amount * frame.deviations[mode]).toFixed(1)} σ`;
}

function show(at, direction = 0) {
  const keyed = nearestWithModes(at, isDeformed() ? direction : 0);
  if (isDeformed()) at = keyed;
  const frame = frames()[at];
  byId("frame").max = frames().length - 1;
  byId("frame").value = byId("name").selectedIndex = at;
  byId("place").textContent = frame.name + (at === keyed ? "" : ` (modes at ${frames()[keyed].name})`);
  byId("stage").classList.toggle("closed", Boolean(frame.closed));
  byId("rest").setAttribute("d", outline(frame, []));
  byId("moved").setAttribute("d", outline(frame, rows.map((row) => row.slider.valueAsNumber)));
  rows.forEach((row, mode) => drawRow(row, mode, frames()[keyed]));
  shown = at;
}

function step(direction) {
  const before = current();
  const count = frames().length;
  show((before + direction + count) % count, direction);
  // Past the last frame with modes, go round to the first.
  if (current() === before) show(direction > 0 ? 0 : count - 1, direction);
}

function setPlaying(isOn) {
  clearInterval(timer);
  timer = isOn ? setInterval(step, MILLISECONDS_A_FRAME, 1) : null;
  byId("play").textContent = isOn ? "Pause" : "Play";
}

function showAtRest(at) {
  for (const row of rows) row.slider.value = 0;
  show(at);
}

// Single shapes are in no order, so they are picked by name and not played.
function openReel(at) {
  const { singles } = reel();
  const noun = singles ? "shape" : "frame";
  byId("name").replaceChildren(...(singles ? frames() : []).map((frame) => new Option(frame.name)));
  byId("name").hidden = !singles;
  byId("play").hidden = singles;
  byId("reel").hidden = singles && reels.length === 1;
  byId("back").setAttribute("aria-label", `previous ${noun}`);
  byId("frame").setAttribute("aria-label", noun);
  byId("forward").setAttribute("aria-label", `next ${noun}`);
  if (singles) setPlaying(false);
  show(at);
}

function addRow(_, mode) {
  const element = byId("mode").content.firstElementChild.cloneNode(true);
  const slider = element.querySelector("input");
  element.querySelector("b").textContent = `mode ${mode + 1}`;
  slider.setAttribute("aria-label", `mode ${mode + 1}`);
  slider.oninput = () => show(current());
  byId("modes").append(element);
  return { element, slider };
}

const counts = reels.flatMap((each) => each.frames.map((frame) => frame.shares?.length ?? 0));
const rows = Array.from({ length: Math.max(...counts) }, addRow);
let shown = 0;
let timer = null;

for (const { name } of reels) byId("reel").add(new Option(name));
byId("reel").onchange = () => openReel(0);
byId("name").onchange = () => showAtRest(byId("name").selectedIndex);
// A key press moves the slider by one, and must not be drawn back to the frame that it left.
byId("frame").oninput = () => show(current(), Math.abs(current() - shown) === 1 ? current() - shown : 0);
byId("back").onclick = () => step(-1);
byId("forward").onclick = () => step(1);
byId("reset").onclick = () => showAtRest(current());
byId("play").onclick = () => setPlaying(!timer);

const isOpening = (frame) => frame.opening;
byId("reel").selectedIndex = reels.findIndex((each) => each.frames.some(isOpening));
openReel(frames().findIndex(isOpening));
