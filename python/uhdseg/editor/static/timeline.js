// The ruler, and a lane for each object with its name, confidence, lost stretches and labels.

import { seek } from "./frames.js";
import { element, model, render, surface, update } from "./model.js";
import { change } from "./work.js";

const ruler = element("ruler");
const rows = new Map();
const INSET = 8;
const SNAP = 5;
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

const frameCount = () => model.state.last - model.state.first + 1;
const span = () => ruler.clientWidth - 2 * INSET;
const xOf = (frame) => INSET + ((frame - model.state.first + 0.5) * span()) / frameCount();

function scrubWith(canvas, id) {
  function scrub(event, dragged) {
    const x = event.clientX - canvas.getBoundingClientRect().left;
    const near = model.timeline.lanes[id]?.labels.find((frame) => Math.abs(xOf(frame) - x) <= SNAP);
    seek(near ?? model.state.first + Math.floor(((x - INSET) / span()) * frameCount()), { dragged });
  }
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    if (id) update({ object: id });
    scrub(event, true);
  });
  canvas.addEventListener("pointermove", (event) => canvas.hasPointerCapture(event.pointerId) && scrub(event, true));
  canvas.addEventListener("pointerup", (event) => canvas.hasPointerCapture(event.pointerId) && scrub(event, false));
}

function makeRow(id) {
  const row = element("lane").content.firstElementChild.cloneNode(true);
  const name = row.querySelector("input");
  row.querySelector(".swatch").addEventListener("click", () => update({ object: id }));
  row.querySelector(".remove").addEventListener("click", () => change("DELETE", `objects/${id}`));
  name.addEventListener("mousedown", (event) => {
    if (model.object !== id) event.preventDefault();
    update({ object: id });
  });
  name.addEventListener("change", () => change("PUT", `objects/${id}/name`, { name: name.value }));
  scrubWith(row.querySelector("canvas"), id);
  return row;
}

function drawRows() {
  const { objects } = model.state;
  for (const [id, row] of rows) {
    if (objects.some((object) => object.id === id)) continue;
    row.remove();
    rows.delete(id);
  }
  objects.forEach(({ id, name, colour }, at) => {
    if (!rows.has(id)) rows.set(id, element("lanes").insertBefore(makeRow(id), element("lanes").children[at]));
    const row = rows.get(id);
    const field = row.querySelector("input");
    if (field !== document.activeElement && !model.edits) field.value = name;
    if (id === model.object && !row.classList.contains("chosen")) row.scrollIntoView({ block: "nearest" });
    row.classList.toggle("chosen", id === model.object);
    row.style.setProperty("--colour", colour);
    drawLane(row.querySelector("canvas"), id, colour);
  });
  drawRuler();
}

function begin(canvas) {
  const context = surface(canvas);
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

function drawRuler() {
  const context = begin(ruler);
  const { first, last } = model.state;
  const least = Math.max(1, (70 * frameCount()) / span());
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(least))).find((one) => one >= least);
  Object.assign(context, { font: "11px system-ui, sans-serif", textAlign: "center", fillStyle: colour("muted") });
  for (let frame = Math.ceil(first / step) * step; frame <= last; frame += step) {
    context.fillText(frame, xOf(frame), 15);
    context.fillRect(xOf(frame) - 0.5, 21, 1, 5);
  }
  context.fillStyle = colour("line");
  context.fillRect(INSET, 26, span(), 2);
  const width = context.measureText(model.frame).width + 14;
  const left = Math.min(Math.max(xOf(model.frame) - width / 2, 0), ruler.clientWidth - width);
  context.fillStyle = colour("accent");
  context.fillRect(xOf(model.frame) - 1, 10, 2, 20);
  context.beginPath();
  context.roundRect(left, 2, width, 18, 5);
  context.fill();
  context.fillStyle = colour("stage");
  context.fillText(model.frame, left + width / 2, 15);
}

/** Where several frames share a column, it shows the worst of them. */
function drawLane(canvas, id, own) {
  const context = begin(canvas);
  const { states = "", confidences, labels = [] } = model.timeline.lanes[id] ?? {};
  const columns = Math.min(states.length, Math.floor(span()));
  const edge = (column) => Math.round((INSET + (column * span()) / columns) * devicePixelRatio) / devicePixelRatio;
  const lost = new Path2D();
  context.fillStyle = colour("stage");
  context.fillRect(INSET, 2, span(), 26);
  Object.assign(context, { fillStyle: own, globalAlpha: id === model.object ? 0.62 : 0.36 });
  for (let column = 0; column < columns; column++) {
    const [start, stop] = [column, column + 1].map((at) => Math.floor((at * states.length) / columns));
    const [left, width] = [edge(column), edge(column + 1) - edge(column)];
    const known = confidences.slice(start, stop).filter((_, at) => states[start + at] !== " ");
    const height = known.length ? (22 * Math.min(...known)) / 100 : 0;
    if (states.slice(start, stop).includes("x")) lost.rect(left, 2, width, 26);
    else context.fillRect(left, 28 - height, width, height);
  }
  context.globalAlpha = 1;
  context.save();
  context.clip(lost);
  context.strokeStyle = colour("lost");
  for (let x = -26; x < canvas.clientWidth; x += 6) {
    context.moveTo(x, 28);
    context.lineTo(x + 26, 2);
  }
  context.stroke();
  context.restore();

  context.strokeStyle = colour("doubt");
  context.lineWidth = 1.5;
  for (const { first, last } of model.timeline.checks.filter((check) => check.object === id)) {
    context.strokeRect(xOf(first - 0.5), 2.75, Math.max(1.5, xOf(last + 1) - xOf(first)), 24.5);
  }
  context.fillStyle = colour("accent");
  context.fillRect(xOf(model.frame) - 1, 0, 2, 30);
  Object.assign(context, { fillStyle: "white", strokeStyle: colour("stage") });
  for (const frame of labels) {
    const diamond = new Path2D(`M${xOf(frame)} 10l6 6-6 6-6-6z`);
    context.fill(diamond);
    context.stroke(diamond);
  }
}

export function startTimeline() {
  scrubWith(ruler);
  new ResizeObserver(render(["state", "timeline", "frame", "object", "edits"], drawRows)).observe(ruler);
}
