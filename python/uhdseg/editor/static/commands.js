// Every button and key: what it does, when it can, and the list of shortcuts made from that.

import { zoom } from "./camera.js";
import { openExport } from "./exporting.js";
import { seek } from "./frames.js";
import { chosen, clamp, element, labelled, model, render, running, update } from "./model.js";
import { addObject, cancel, change, mark, pause, track, travel } from "./work.js";

const choice = (key, value) => ({ run: () => update({ [key]: value }), pressed: () => model[key] === value });
const step = (frames) => () => seek(model.frame + frames);
const canTrack = () => labelled() && !running() && !model.state.complete;
const canUndo = () => model.state.canUndo || model.edits;
const hasChecks = () => model.timeline.checks.length;
// A verdict on a frame needs that frame to stand on the screen.
const isAtRest = () => model.picture?.frame === model.frame && !model.playing && !model.following;
const isLabelled = () => isAtRest() && model.view?.labelled.includes(model.object);
const hasMask = () => isAtRest() && model.view?.runs.some((id, at) => at % 4 === 3 && id === model.object);

function resizeBrush(factor) {
  const width = Math.round(model.brush * factor);
  update({ brush: clamp(width === model.brush ? width + Math.sign(factor - 1) : width, 1, 512) });
}

function nextCheck() {
  const { checks } = model.timeline;
  const here = checks.findIndex(({ frame, object }) => frame === model.frame && object === model.object);
  const check = (here < 0 ? checks.find(({ frame }) => frame >= model.frame) : checks[here + 1]) ?? checks[0];
  update({ object: check.object });
  seek(check.frame);
}

function showKeypoints() {
  if (model.clip.keepsPoints) return update({ points: !model.points });
  update({ error: "This result was made without keypoints. Run `uhdseg segment` with --points to keep them." });
}

const GROUPS = {
  Label: {
    select: { key: "S", title: "Select: click, or drag a box", ...choice("tool", "select") },
    exclude: { key: "X", title: "Exclude: click what does not belong", ...choice("tool", "exclude") },
    brush: { key: "B", title: "Brush", ...choice("tool", "brush") },
    eraser: { key: "E", title: "Eraser", ...choice("tool", "eraser") },
    smaller: { key: "[", title: "Smaller brush", run: () => resizeBrush(0.8) },
    larger: { key: "]", title: "Larger brush", run: () => resizeBrush(1.25) },
    opposite: { key: "Right-click", title: "Exclude or erase, with any tool" },
    add: { key: "A", title: "Add an object", run: addObject },
    choose: { key: "1 to 9", title: "Choose an object" },
    undo: { key: "Ctrl+Z", title: "Undo", run: () => travel("undo"), enabled: canUndo },
    redo: { key: "Ctrl+Shift+Z", title: "Redo", run: () => travel("redo"), enabled: () => model.state.canRedo },
  },
  "Track and check": {
    track: {
      key: "T",
      title: "Track both ways, or pause",
      run: () => (running() ? pause() : track([1, -1])),
      enabled: () => canTrack() || running()?.kind === "track",
    },
    forward: { key: "F", title: "Track forward only", run: () => track([1]), enabled: canTrack },
    backward: { key: "Shift+F", title: "Track backward only", run: () => track([-1]), enabled: canTrack },
    cancel: { key: "Escape", title: "Stop tracking and go back", run: cancel, enabled: running },
    check: { key: "N", title: "Next frame worth checking", run: nextCheck, enabled: hasChecks },
    confirm: {
      key: "Y",
      title: "Keep this mask as a label",
      run: () => mark({ tool: "confirm" }),
      enabled: () => hasMask() && !isLabelled(),
    },
    absent: {
      key: "G",
      title: "The object is not visible here",
      run: () => mark({ tool: "absent" }),
      enabled: () => isAtRest() && chosen()?.labelled && (hasMask() || !isLabelled()),
    },
    unlabel: {
      key: "Backspace",
      title: "Remove this frame's label",
      run: () => change("DELETE", `objects/${model.object}/labels/${model.frame}`),
      enabled: isLabelled,
    },
  },
  Play: {
    play: { key: "Space", title: "Play or pause", run: () => update({ playing: !model.playing, following: false }) },
    previous: { key: "←", title: "Previous frame", run: step(-1) },
    next: { key: "→", title: "Next frame", run: step(1) },
    earlier: { key: "Shift+←", title: "Ten frames back", run: step(-10) },
    later: { key: "Shift+→", title: "Ten frames on", run: step(10) },
    start: { key: "Home", title: "First frame", run: step(-Infinity) },
    end: { key: "End", title: "Last frame", run: step(Infinity) },
  },
  View: {
    overlay: { key: "O", title: "Masks over the video", ...choice("mode", "overlay") },
    cutout: { key: "C", title: "Only the objects", ...choice("mode", "cutout") },
    original: { key: "V", title: "Only the video", ...choice("mode", "original") },
    points: { key: "K", title: "Keypoints", run: showKeypoints, pressed: () => model.points },
    closer: { key: "+", title: "Zoom in, or scroll", run: () => zoom(2) },
    further: { key: "-", title: "Zoom out", run: () => zoom(0.5) },
    fit: { key: "0", title: "Fit the frame", run: () => update({ camera: null }) },
    pan: { key: "M", title: "Move the picture, or Shift+drag", ...choice("tool", "pan") },
  },
  Finish: {
    export: { key: "Ctrl+E", title: "Export", run: openExport, enabled: labelled },
    help: { key: "?", title: "Shortcuts", run: () => element("help").showModal() },
  },
};
const COMMANDS = Object.assign({}, ...Object.values(GROUPS));
const KEY_NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", "=": "+", Delete: "Backspace" };
const isEnabled = (command) => Boolean(!command.enabled || command.enabled());
const shownKey = (key) => (navigator.platform.startsWith("Mac") ? key.replace("Ctrl+", "⌘") : key);

function press(event) {
  if (document.querySelector("dialog[open]")) return;
  if (event.target.matches("input:not([type=range])")) {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === " " && event.target.matches("button")) return;
  const name = KEY_NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  // Signs such as ? and [ need Shift or AltGr on many keyboards.
  const control = (event.ctrlKey && !event.altKey) || event.metaKey;
  const key = `${control ? "Ctrl+" : ""}${event.shiftKey && /^[A-Z←→]$/.test(name) ? "Shift+" : ""}${name}`;
  if (event.altKey && /^[A-Z←→]/.test(name)) return;
  if (/^[1-9]$/.test(key)) update({ object: model.state.objects[key - 1]?.id ?? model.object });
  const command = Object.values(COMMANDS).find((one) => one.key === key);
  if (!command) return;
  event.preventDefault();
  if (isEnabled(command)) command.run();
}

function listShortcuts() {
  const add = (parent, tag, textContent = "") =>
    parent.appendChild(Object.assign(document.createElement(tag), { textContent }));
  for (const [heading, commands] of Object.entries(GROUPS)) {
    const section = add(element("shortcuts"), "section");
    add(section, "h3", heading);
    for (const { key, title } of Object.values(commands)) add(add(section, "p", title), "kbd", shownKey(key));
  }
}

export function startCommands() {
  const buttons = [...document.querySelectorAll("[data-command]")].map((one) => [one, COMMANDS[one.dataset.command]]);
  for (const [button, command] of buttons) {
    button.title = `${command.title} (${shownKey(command.key)})`;
    button.addEventListener("click", command.run);
  }
  const keys = ["state", "timeline", "view", "object", "tool", "mode", "points", "frame", "playing", "following"];
  render(keys, () => {
    for (const [button, command] of buttons) {
      button.disabled = !isEnabled(command);
      if (command.pressed) button.ariaPressed = command.pressed();
    }
  });
  addEventListener("keydown", press);
  // A button that kept the focus after a mouse click would take the space bar from playing.
  addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
  for (const button of document.querySelectorAll("[data-close]")) {
    button.addEventListener("click", () => button.closest("dialog").close());
  }
  listShortcuts();
}
