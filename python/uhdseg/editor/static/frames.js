// Fetches what the playhead calls for: a preview at once, then the exact frame, then a sharper part of it.

import { bitmap, json, request } from "./api.js";
import { camera, fittedLevel, levelFor, visibleBox } from "./camera.js";
import { clamp, coalesced, model, sleep, update, watch } from "./model.js";

const LONGEST_WHOLE_SIDE = 2048;
const REST_MILLISECONDS = 120;
let scrubbing = false;
let resting = 0;
let sharpening = 0;

const viewOf = (frame) => json(`frames/${frame}?points=${model.points}`);
const isShown = (frame) => model.picture?.frame === frame && model.picture.exact;

function show(changes) {
  const stale = ["picture", "detail"].filter((key) => key in changes).map((key) => model[key]);
  update(changes);
  for (const old of stale) old?.image.close();
}

async function fetchFrame(frame) {
  const longest = Math.max(model.clip.width, model.clip.height);
  const level = Math.max(fittedLevel(), Math.ceil(Math.log2(longest / LONGEST_WHOLE_SIDE)));
  const image = request("GET", `frames/${frame}/picture?level=${level}`).then(bitmap);
  const parts = await Promise.all([image, viewOf(frame)]);
  return { picture: { frame, level, image: parts[0], exact: true }, view: parts[1], detail: null };
}

const loadExact = coalesced(async () => {
  if (scrubbing || model.playing || isShown(model.frame)) return;
  const loaded = await fetchFrame(model.frame);
  // While a key is held or tracking runs, a frame that is slightly behind is better than none.
  const distance = (picture) => Math.abs((picture?.frame ?? Infinity) - model.frame);
  if (distance(loaded.picture) <= distance(model.picture)) show(loaded);
  else loaded.picture.image.close();
});

const loadPreview = coalesced(async () => {
  const { frame } = model;
  if (isShown(frame)) return;
  const [response, view] = await Promise.all([request("GET", `frames/${frame}/preview`), viewOf(frame)]);
  if (response.status === 204) return;
  const picture = { frame: Number(response.headers.get("Frame")), level: model.clip.previewLevel, exact: false };
  picture.image = await bitmap(response);
  if (isShown(model.frame)) picture.image.close();
  else show({ picture, view, detail: null });
});

const loadDetail = coalesced(async () => {
  const { picture } = model;
  const level = levelFor(camera().scale);
  if (!isShown(model.frame) || model.playing || model.following || (level >= picture.level && !model.camera)) return;
  const box = visibleBox();
  const query = `level=${level}&${box.map((side) => `box=${side}`).join("&")}`;
  const image = await bitmap(await request("GET", `frames/${picture.frame}/picture?${query}`));
  if (model.picture === picture) show({ detail: { level, box, image } });
  else image.close();
});

export const reloadView = coalesced(async () => {
  const view = await viewOf(model.picture?.frame ?? model.frame);
  if (view.frame === model.picture?.frame) update({ view });
});

export function sharpenSoon() {
  clearTimeout(sharpening);
  sharpening = setTimeout(loadDetail, REST_MILLISECONDS);
}

/** Move the playhead. While it is `dragged`, exact frames wait until it rests. */
export function seek(frame, { dragged = false, following = false } = {}) {
  frame = clamp(frame, model.state.first, model.state.last);
  const far = Math.abs(frame - model.frame) > 1 && !following;
  update({ frame, following, playing: false });
  clearTimeout(resting);
  scrubbing = dragged;
  if (dragged) resting = setTimeout(() => seek(frame), REST_MILLISECONDS);
  if (far || dragged) loadPreview();
  return loadExact();
}

/** Shows every frame, at the video's own pace where decoding allows it. */
const play = coalesced(async () => {
  const { times } = model.clip;
  const { first, last } = model.state;
  let frame = model.frame < last ? model.frame + 1 : first;
  let coming = model.playing && fetchFrame(frame);
  let due = 0;
  while (coming) {
    const [loaded] = await Promise.all([coming, sleep(due - performance.now())]).catch((error) => {
      update({ playing: false });
      throw error;
    });
    if (!model.playing) return loaded.picture.image.close();
    show({ ...loaded, frame, playing: frame < last });
    const length = 1000 * (times[frame + 1] - times[frame]);
    due = Math.max(due, performance.now() - (due ? length : 0)) + length;
    coming = frame < last && fetchFrame(++frame);
  }
});

export function startFrames() {
  watch(["playing"], () => model.playing && play());
  watch(["picture", "camera", "playing", "following"], sharpenSoon);
  watch(["points"], reloadView);
}
