// Turns pointer input on the stage into marks, zooming and panning, and draws a gesture until it is answered.

import { camera, inFrame, onStage, pan, pixelAt, toStage, zoom } from "./camera.js";
import { seek } from "./frames.js";
import { colourOf, element, model, render, surface, update } from "./model.js";
import { drawBox, drawClick } from "./stage.js";
import { mark, pause } from "./work.js";

const ink = element("ink");
const SHORTEST_DRAG = 5;
const unanswered = new Set();
let gesture = null;
let cursor = null;
let redraw;

const paints = (tool) => tool === "brush" || tool === "eraser";

function toolFor(event) {
  if (event.button === 1 || event.shiftKey || model.tool === "pan") return "pan";
  const opposite = event.button === 2 || event.altKey || event.ctrlKey;
  if (paints(model.tool)) return opposite ? "eraser" : model.tool;
  return opposite || model.tool === "exclude" ? "exclude" : "include";
}

function press(event) {
  const tool = toolFor(event);
  document.activeElement.blur();
  // A mark belongs to the frame that is on the screen, so that frame must be standing still.
  if (tool !== "pan") {
    if (model.following) return pause();
    if (model.playing || model.picture?.frame !== model.frame) return seek(model.frame);
  }
  ink.setPointerCapture(event.pointerId);
  cursor = onStage(event);
  gesture = { tool, start: cursor, frame: model.frame, points: [pixelAt(cursor)], width: model.brush };
  redraw();
}

function move(event) {
  const before = cursor;
  cursor = onStage(event);
  if (gesture?.tool === "pan") {
    pan(cursor.x - before.x, cursor.y - before.y);
  } else if (paints(gesture?.tool)) {
    gesture.points.push(pixelAt(cursor));
  } else if (gesture && gesture.tool !== "exclude") {
    if (Math.hypot(cursor.x - gesture.start.x, cursor.y - gesture.start.y) > SHORTEST_DRAG * devicePixelRatio) {
      gesture.tool = "box";
    }
    if (gesture.tool === "box") gesture.points = [gesture.points[0], pixelAt(cursor)].map(inFrame);
  }
  if (gesture || paints(model.tool)) redraw();
}

async function release() {
  const done = gesture;
  gesture = null;
  redraw();
  if (!done || done.tool === "pan") return;
  const { tool, points, width, frame } = done;
  if (!paints(tool) && String(inFrame(points[0])) !== String(points[0])) return;
  if (model.mode === "original") update({ mode: "overlay" });
  unanswered.add(done);
  try {
    await mark({ tool, points, width }, frame);
  } finally {
    unanswered.delete(done);
    redraw();
  }
}

function drawGesture(context, { tool, points, width }, matrix) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  if (tool === "box") drawBox(context, [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)], matrix);
  if (tool === "include" || tool === "exclude") drawClick(context, points[0], tool === "include", matrix);
  if (!paints(tool)) return;
  context.save();
  context.setTransform(matrix);
  const strokeStyle = tool === "brush" ? colourOf(model.object) : "black";
  Object.assign(context, { strokeStyle, globalAlpha: 0.5, lineWidth: width, lineCap: "round", lineJoin: "round" });
  context.beginPath();
  context.moveTo(xs[0] + 0.49, ys[0] + 0.5);
  for (const [x, y] of points) context.lineTo(x + 0.5, y + 0.5);
  context.stroke();
  context.restore();
}

function draw() {
  const context = surface(ink);
  const matrix = toStage();
  ink.style.cursor = gesture?.tool === "pan" ? "grabbing" : model.tool === "pan" ? "grab" : "crosshair";
  for (const one of [...unanswered, gesture]) if (one?.frame === model.frame) drawGesture(context, one, matrix);
  if (!cursor || !paints(model.tool)) return;
  const radius = (model.brush * camera().scale) / 2;
  context.beginPath();
  context.ellipse(cursor.x, cursor.y, radius * model.clip.aspect, radius, 0, 0, 2 * Math.PI);
  for (const [strokeStyle, width] of [["#0009", 3], ["white", 1]]) {
    Object.assign(context, { strokeStyle, lineWidth: width * devicePixelRatio });
    context.stroke();
  }
}

function wheel(event) {
  event.preventDefault();
  // A pinch on a touchpad arrives as small steps with Ctrl held.
  const steps = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 0.01 : 0.002);
  zoom(Math.exp(-steps), onStage(event));
}

export function startPointer() {
  redraw = render(["tool", "brush", "camera", "frame"], draw);
  const leave = () => {
    cursor = gesture = null;
    redraw();
  };
  const listeners = { pointerdown: press, pointermove: move, pointerup: release, pointerleave: leave, wheel };
  for (const [name, listener] of Object.entries(listeners)) ink.addEventListener(name, listener, { passive: false });
  ink.addEventListener("contextmenu", (event) => event.preventDefault());
}
