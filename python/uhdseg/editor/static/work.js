// Sends changes to the server in order, and follows the tracking and exports that run there.

import { json, request } from "./api.js";
import { reloadView, seek } from "./frames.js";
import { coalesced, model, running, sleep, update, watch } from "./model.js";

const POLL_MILLISECONDS = 60;
const TIMELINE_MILLISECONDS = 300;
let queue = Promise.resolve();
let adding = null;
let startedAt = 0;
let timelineDue = 0;

const loadTimeline = coalesced(async () => {
  const began = performance.now();
  update({ timeline: await json("timeline") });
  // A long video's timeline is costly, and must not slow the tracking that it shows.
  timelineDue = began + Math.max(TIMELINE_MILLISECONDS, 4 * (performance.now() - began));
});

function accept(state, object) {
  const ids = state.objects.map(({ id }) => id);
  update({ state, object: [object, model.object, ids[0]].find((id) => ids.includes(id)) ?? null });
  if (!running() || performance.now() > timelineDue) loadTimeline();
}

export async function refresh() {
  const before = model.state;
  const state = await json("state");
  // The answer to a change may have overtaken this one.
  if (model.state === before) accept(state);
}

/** The path may be a promise that an earlier change fulfils. */
export function change(method, path, body) {
  update({ edits: model.edits + 1, error: null, playing: false });
  const answered = queue.then(async () => {
    const { state, object, view } = await (await request(method, await path, body)).json();
    accept(state, object);
    if (view?.frame === model.picture?.frame) update({ view });
    if (!view || model.points) reloadView();
    return { object, view };
  });
  queue = answered.catch(refresh).catch(() => {}).then(() => update({ edits: model.edits - 1 }));
  return answered;
}

export async function addObject() {
  update({ tool: "select" });
  const added = (adding = change("POST", "objects"));
  await added.finally(() => adding === added && (adding = null));
}

/** A mark is for the object that is being added, if any. The first needs no object yet: it makes object 1. */
export function mark(gesture, frame = model.frame) {
  const path = ({ object }) => `objects/${object ?? 1}/labels/${frame}`;
  return change("POST", adding?.then(path) ?? path(model), gesture);
}

export async function travel(way) {
  const { view } = await change("POST", `history/${way}`);
  if (view) seek(view.frame);
}

export async function track(directions) {
  startedAt = model.frame;
  await change("POST", "track", { directions });
  update({ following: Boolean(running()), error: model.state.job.error });
}

export async function pause() {
  const { following } = model;
  await change("POST", "stop");
  if (following) seek(model.state.job.frame ?? model.frame);
}

export async function cancel() {
  update({ following: false });
  await change("POST", "stop");
  seek(startedAt);
}

const follow = coalesced(async () => {
  while (running()) {
    await sleep(POLL_MILLISECONDS);
    await refresh();
    const { job } = model.state;
    if (job.kind === "track" && job.error) update({ error: job.error });
    if (model.following && job.state === "finished") seek(startedAt);
    else if (model.following) seek(job.frame ?? model.frame, { following: Boolean(running()) });
    if (!model.following && !model.playing) reloadView();
  }
});

export function startWork() {
  startedAt = model.frame;
  addEventListener("beforeunload", (event) => model.edits && event.preventDefault());
  watch(["state"], () => running() && queueMicrotask(follow));
  follow();
}
