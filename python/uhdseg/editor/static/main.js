// Loads the result, starts each part of the page, and shows whatever goes wrong.

import { json } from "./api.js";
import { startCommands } from "./commands.js";
import { startExporting } from "./exporting.js";
import { seek, startFrames } from "./frames.js";
import { startGuide } from "./guide.js";
import { element, model, render, update } from "./model.js";
import { startPointer } from "./pointer.js";
import { startStage } from "./stage.js";
import { startTimeline } from "./timeline.js";
import { refresh, startWork } from "./work.js";

const BRUSHES_ACROSS_FRAME = 80;

addEventListener("unhandledrejection", ({ reason }) => update({ error: reason.message }));
addEventListener("error", ({ error }) => error && update({ error: error.message }));
addEventListener("hashchange", () => location.reload());
element("error").querySelector("button").addEventListener("click", () => update({ error: null }));
render(["error"], () => {
  element("error").hidden = !model.error;
  element("error").querySelector("p").textContent = model.error;
});

async function start() {
  const clip = await json("clip");
  update({ clip, brush: Math.ceil(clip.width / BRUSHES_ACROSS_FRAME) });
  await refresh();
  // Only the place in the video is the tab's own. All work is in the result folder.
  seek(Number(sessionStorage.getItem(clip.folder) ?? model.state.first));
  addEventListener("pagehide", () => sessionStorage.setItem(clip.folder, model.frame));
  startFrames();
  startWork();
  startStage();
  startPointer();
  startTimeline();
  startCommands();
  startGuide();
  startExporting();
  if (model.state.damage) update({ error: model.state.damage });
  addEventListener("focus", refresh);
}

start();
