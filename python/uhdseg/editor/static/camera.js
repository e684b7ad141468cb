// Where the frame lies on the stage. Stage coordinates are device pixels.

import { clamp, element, model, update } from "./model.js";

const stage = element("stage");
const MARGIN = 8;
const LARGEST_PIXEL = 48;

const stageSize = () => [stage.clientWidth * devicePixelRatio, stage.clientHeight * devicePixelRatio];

function fitted() {
  const [width, height] = stageSize();
  const across = model.clip.width * model.clip.aspect;
  const margins = 2 * MARGIN * devicePixelRatio;
  const scale = Math.max(1e-3, Math.min((width - margins) / across, (height - margins) / model.clip.height));
  return { scale, x: (width - scale * across) / 2, y: (height - scale * model.clip.height) / 2 };
}

export const camera = () => model.camera ?? fitted();

export function toStage() {
  const { scale, x, y } = camera();
  return new DOMMatrix([scale * model.clip.aspect, 0, 0, scale, x, y]);
}

export function onStage(event) {
  const { left, top } = stage.getBoundingClientRect();
  return { x: (event.clientX - left) * devicePixelRatio, y: (event.clientY - top) * devicePixelRatio };
}

/** The frame's pixel under a point of the stage. It may lie outside the frame. */
export function pixelAt(point) {
  const { x, y } = toStage().inverse().transformPoint(point);
  return [Math.floor(x), Math.floor(y)];
}

export const inFrame = ([x, y]) => [clamp(x, 0, model.clip.width - 1), clamp(y, 0, model.clip.height - 1)];

/** The reduction that still gives a picture pixel for about each of the screen's. */
export const levelFor = (scale) => clamp(Math.floor(Math.log2(1.3 / scale)), 0, 8);

export const fittedLevel = () => levelFor(fitted().scale);

export function visibleBox() {
  const [x, y] = stageSize();
  return [...inFrame(pixelAt({ x: 0, y: 0 })), ...inFrame(pixelAt({ x, y }))];
}

/** The middle of the stage always stays on the frame, so that it cannot be lost. */
function place(scale, x, y) {
  const [width, height] = stageSize();
  x = clamp(x, width / 2 - scale * model.clip.width * model.clip.aspect, width / 2);
  y = clamp(y, height / 2 - scale * model.clip.height, height / 2);
  update({ camera: { scale, x, y } });
}

export function pan(across, down) {
  const { scale, x, y } = camera();
  place(scale, x + across, y + down);
}

export function zoom(factor, about = { x: stageSize()[0] / 2, y: stageSize()[1] / 2 }) {
  const { scale, x, y } = camera();
  const next = Math.min(scale * factor, LARGEST_PIXEL * devicePixelRatio);
  if (next <= fitted().scale) return update({ camera: null });
  place(next, about.x - ((about.x - x) * next) / scale, about.y - ((about.y - y) * next) / scale);
}
