// Everything that the page shows. Changes go through `update`, and the views redraw from it.

export const model = {
  clip: null,
  state: null,
  timeline: { lanes: {}, checks: [] },
  frame: 0, // The playhead.
  picture: null, // {frame, level, image, exact}; a preview is not exact.
  detail: null, // {frame, level, box, image}: a sharper part of the picture.
  view: null, // The masks, prompts and keypoints of one frame.
  camera: null, // {scale, x, y} in device pixels, or null to fit the frame.
  object: null,
  tool: "select",
  brush: 24,
  mode: "overlay",
  points: false,
  playing: false,
  following: false,
  edits: 0, // Changes that the server has not answered yet.
  error: null,
};

const watchers = [];

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => model[key] !== changes[key]);
  Object.assign(model, changes);
  for (const [keys, watcher] of watchers) if (keys.some((key) => changed.includes(key))) watcher();
}

/** Call a function at once whenever one of these keys changes. */
export const watch = (keys, watcher) => watchers.push([keys, watcher]);

/** The same, but at most once before each repaint. Returns a function that asks for a call. */
export function render(keys, draw) {
  let due = false;
  function ask() {
    if (due) return;
    due = true;
    requestAnimationFrame(() => {
      due = false;
      draw();
    });
  }
  watch(keys, ask);
  ask();
  return ask;
}

export const running = () => (model.state.job?.state === "running" ? model.state.job : null);
export const chosen = () => model.state.objects.find(({ id }) => id === model.object);
export const labelled = () => model.state.objects.some((object) => object.labelled);
export const colourOf = (id) => model.state.objects.find((object) => object.id === id)?.colour ?? "#ffffff";
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const element = (id) => document.getElementById(id);

/** Run a task one at a time. Calls that arrive meanwhile lead to one more run. */
export function coalesced(task) {
  let active = null;
  let again = false;
  async function run() {
    try {
      while (again) {
        again = false;
        await task();
      }
    } finally {
      active = null;
    }
  }
  return () => {
    again = true;
    return (active ??= run());
  };
}

/** Give a canvas one pixel for each of the screen's, and return its cleared context. */
export function surface(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  return context;
}
