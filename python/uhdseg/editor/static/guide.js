// Says where the work stands and what to do next, and keeps the read-outs current.

import { camera } from "./camera.js";
import { seek } from "./frames.js";
import { chosen, element, labelled, model, render, running, update } from "./model.js";

const [LABEL, TRACK, CHECK, EXPORT] = [0, 1, 2, 3];
const button = (name) => document.querySelector(`[data-command="${name}"]`);
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const isTracked = () => Object.values(model.timeline.lanes).some(({ states }) => /[tux]/.test(states));

/** The step, a headline, advice, and the tone. */
function advice() {
  const { complete, job } = model.state;
  const { checks } = model.timeline;
  const object = chosen();
  if (running()) {
    const done = job.total ? `${job.done} of ${count(job.total, "frame")}.` : "";
    if (job.kind === "export") return [EXPORT, "Exporting…", done];
    return [TRACK, "Tracking…", `${done} Pause if a mask goes wrong, fix it, and go on.`];
  }
  if (!object?.labelled) {
    const what = labelled() ? "the next object" : "the object that you want to follow";
    return [LABEL, `Click ${what}, or drag a box around it.`, "Any frame that shows it clearly will do.", "first"];
  }
  if (!complete && model.view?.labelled.includes(object.id) && job?.state !== "stopped") {
    if (isTracked()) return [TRACK, "Press Update masks.", "Only the frames that your labels change are redone."];
    return [TRACK, "Is the mask right? Then press Track.", "Click to add a part, or right-click to take one away."];
  }
  if (!complete) return [TRACK, "Some frames still need tracking.", "Fix any mask that is wrong, then go on."];
  const check = checks.find((one) => one.object === object.id && one.first <= model.frame && model.frame <= one.last);
  if (check?.reason === "lost") {
    return [CHECK, `${object.name} is lost here.`, "Click it if you can see it, or press Not visible here.", "doubt"];
  }
  if (model.timeline.lanes[object.id]?.states[model.frame - model.state.first] === "x") {
    return [CHECK, `${object.name} is out of sight.`, "If it has come back, click it."];
  }
  if (check) return [CHECK, "This mask may be wrong.", "Click to add, right-click to remove, or draw a box.", "doubt"];
  const places = count(checks.length, "place");
  if (checks.length) return [CHECK, `Tracked, with ${places} to check.`, "Press N to go to the next."];
  return [EXPORT, "Every frame is tracked.", "Play it through. Fix any frame that looks wrong, or export."];
}

function drawGuide() {
  const [step, title, text, tone = ""] = advice();
  const job = running();
  const { checks } = model.timeline;
  element("guide").className = tone;
  element("guide-title").textContent = title;
  element("guide-text").textContent = text;
  [...element("steps").children].forEach((item, at) => (item.ariaCurrent = at === step));
  Object.assign(element("job-progress"), { hidden: !job, value: job?.total ? job.done / job.total : 0 });
  element("frame-actions").hidden = Boolean(job) || model.playing || !chosen()?.labelled;
  const isLabelled = Boolean(model.view?.labelled.includes(model.object));
  button("confirm").hidden = isLabelled;
  button("unlabel").hidden = !isLabelled;

  const resumes = model.state.job?.state === "stopped" ? "Go on tracking" : "Update masks";
  const starts = isTracked() && !model.state.complete ? resumes : "Track";
  button("track").textContent = job?.kind === "track" ? "Pause" : starts;
  button("cancel").hidden = !job;
  button("forward").hidden = button("backward").hidden = Boolean(job);
  element("check-count").textContent = `Next to check${checks.length ? ` (${checks.length})` : ""}`;
  button("track").classList.toggle("primary", step === TRACK);
  button("export").classList.toggle("primary", step === EXPORT);
}

function drawReadouts() {
  const { frame, picture, state, clip } = model;
  const field = element("frame-number");
  if (field !== document.activeElement) field.value = frame;
  const [minutes, seconds] = [Math.floor(clip.times[frame] / 60), clip.times[frame] % 60];
  element("position").textContent = `/ ${state.last}   ${minutes}:${seconds.toFixed(2).padStart(5, "0")}`;
  element("play-icon").setAttribute("href", model.playing ? "#i-pause" : "#i-play");
  element("zoom").textContent = model.camera ? `${Math.round(100 * camera().scale)}%` : "Fit";
  element("brush-setting").hidden = !["brush", "eraser"].includes(model.tool);
  element("brush-size").value = Math.log2(model.brush);
  element("brush-pixels").value = `${model.brush} px`;
  const late = !model.following && !model.error && !(picture?.frame === frame && picture.exact);
  const textContent = model.edits ? "Working…" : `Loading frame ${frame}…`;
  Object.assign(element("loading"), { hidden: !(late || model.edits), textContent });
}

export function startGuide() {
  const { name, folder } = model.clip;
  document.title = `${name} · uhdseg`;
  element("clip-name").textContent = name;
  Object.assign(element("saved"), { textContent: `Saves to ${folder.split(/[\\/]/).at(-1)}`, title: folder });
  element("frame-number").addEventListener("change", ({ target }) => {
    if (target.value) seek(Math.round(target.valueAsNumber));
    target.value = model.frame;
  });
  element("brush-size").addEventListener("input", ({ target }) => update({ brush: Math.round(2 ** target.value) }));
  render(["state", "timeline", "view", "object", "frame", "playing"], drawGuide);
  const keys = ["frame", "picture", "playing", "following", "camera", "tool", "brush", "edits", "error"];
  render(keys, drawReadouts);
}
