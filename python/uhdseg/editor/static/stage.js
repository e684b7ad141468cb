// Draws the frame with its masks, prompts and keypoints.

import { camera, toStage } from "./camera.js";
import { sharpenSoon } from "./frames.js";
import { colourOf, element, model, render, surface } from "./model.js";
import { shapesOf } from "./shapes.js";

const canvas = element("picture");
const SQUARE = 10;

function draw() {
  const context = surface(canvas);
  const { picture, mode } = model;
  if (!picture) return;
  const view = model.view?.frame === picture.frame ? model.view : null;
  const matrix = toStage();
  const shapes = view ? shapesOf(view, matrix) : [];

  context.save();
  if (mode === "cutout") {
    drawSquares(context, matrix);
    const all = new Path2D();
    for (const [, path] of shapes) all.addPath(path);
    context.clip(all, "evenodd");
  }
  context.setTransform(matrix);
  context.imageSmoothingEnabled = camera().scale < 3;
  drawImage(context, picture, [0, 0]);
  if (model.detail) drawImage(context, model.detail, model.detail.box);
  context.restore();

  if (mode === "overlay") {
    for (const [id, path] of shapes) drawMask(context, id, path);
    const prompt = view?.prompts[model.object];
    if (prompt && !model.playing && !model.following) drawPrompt(context, prompt, matrix);
  }
  if (model.points && view?.points) drawKeypoints(context, view.points, matrix);
  canvas.dataset.shown = `${picture.frame} ${picture.exact ? "exact" : "preview"}`;
}

function drawImage(context, { image, level }, [left, top]) {
  const size = 2 ** level;
  context.drawImage(image, left - (left % size), top - (top % size), image.width * size, image.height * size);
}

function drawSquares(context, matrix) {
  const side = Math.round(SQUARE * devicePixelRatio);
  const tile = new OffscreenCanvas(2 * side, 2 * side).getContext("2d");
  tile.fillStyle = "#2b303a";
  tile.fillRect(0, 0, 2 * side, 2 * side);
  tile.fillStyle = "#383e4a";
  for (const corner of [0, side]) tile.fillRect(corner, corner, side, side);
  context.fillStyle = context.createPattern(tile.canvas, "repeat");
  context.fillRect(matrix.e, matrix.f, matrix.a * model.clip.width, matrix.d * model.clip.height);
}

function drawMask(context, id, path) {
  context.fillStyle = colourOf(id);
  // A white edge shows on an object of any colour, and marks the chosen one.
  context.strokeStyle = id === model.object ? "white" : colourOf(id);
  context.globalAlpha = 0.38;
  context.fill(path, "evenodd");
  context.globalAlpha = 1;
  context.lineWidth = devicePixelRatio;
  context.lineJoin = "bevel";
  context.stroke(path);
}

function drawPrompt(context, prompt, matrix) {
  if (prompt.box) drawBox(context, prompt.box, matrix);
  for (const point of prompt.points) drawClick(context, point, true, matrix);
  for (const point of prompt.background_points) drawClick(context, point, false, matrix);
}

export function drawBox(context, [left, top, right, bottom], matrix) {
  const { x, y } = matrix.transformPoint({ x: left, y: top });
  const rectangle = [x, y, (right - left + 1) * matrix.a, (bottom - top + 1) * matrix.d];
  context.lineWidth = devicePixelRatio;
  for (const [colour, dashes] of [["#0008", []], ["white", [5 * devicePixelRatio, 4 * devicePixelRatio]]]) {
    context.strokeStyle = colour;
    context.setLineDash(dashes);
    context.strokeRect(...rectangle);
  }
  context.setLineDash([]);
}

export function drawClick(context, point, include, matrix) {
  const { x, y } = matrix.transformPoint({ x: point[0] + 0.5, y: point[1] + 0.5 });
  context.save();
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, x, y);
  Object.assign(context, { fillStyle: include ? "#18a558" : "#d92d3a", strokeStyle: "white", lineWidth: 1.5 });
  context.beginPath();
  context.arc(0, 0, 7, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
  context.stroke(new Path2D(include ? "M-3.5 0h7M0-3.5v7" : "M-3.5 0h7"));
  context.restore();
}

function drawKeypoints(context, points, matrix) {
  const radius = 1.5 * devicePixelRatio;
  context.lineWidth = devicePixelRatio;
  for (const [id, own] of Map.groupBy(points, (point) => point[4])) {
    const [dots, tails] = [new Path2D(), new Path2D()];
    for (const [across, down, dx, dy] of own) {
      const { x, y } = matrix.transformPoint({ x: across + 0.5, y: down + 0.5 });
      dots.rect(x - radius, y - radius, 2 * radius, 2 * radius);
      tails.moveTo(x, y);
      tails.lineTo(x - dx * matrix.a, y - dy * matrix.d);
    }
    context.strokeStyle = "#000a";
    context.stroke(dots);
    context.fillStyle = context.strokeStyle = colourOf(id);
    context.stroke(tails);
    context.fill(dots);
  }
}

export function startStage() {
  const keys = ["picture", "detail", "view", "camera", "object", "mode", "points", "playing", "following"];
  const redraw = render(keys, draw);
  const resized = () => {
    redraw();
    sharpenSoon();
  };
  new ResizeObserver(resized).observe(canvas);
  // Moving to a screen of another density changes no size in CSS pixels.
  (function watchDensity() {
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", watchDensity, { once: true });
    resized();
  })();
}
