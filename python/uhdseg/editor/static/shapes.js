// Turns a frame's runs into paths that follow the pixels exactly.

const SMALLEST_SIDE = 2;
const cache = new WeakMap();

/** Each object's id and outline on the stage. Corners too close to tell apart are skipped, which draws far faster. */
export function shapesOf(view, { a: across, d: down, e: left, f: top }) {
  const gap = down < 1 ? SMALLEST_SIDE / down : 0;
  return [...loopsOf(view)].map(([id, loops]) => {
    const path = new Path2D();
    for (const loop of loops) {
      let last = loop[0];
      path.moveTo(left + last[0] * across, top + last[1] * down);
      for (const corner of loop) {
        if (Math.abs(corner[0] - last[0]) + Math.abs(corner[1] - last[1]) <= gap && loop.length > 4) continue;
        path.lineTo(left + corner[0] * across, top + corner[1] * down);
        last = corner;
      }
      path.closePath();
    }
    return [id, path];
  });
}

function loopsOf(view) {
  if (!cache.has(view)) {
    const rows = new Map();
    for (let at = 0; at < view.runs.length; at += 4) {
      const [y, start, stop, id] = view.runs.slice(at, at + 4);
      if (!rows.has(id)) rows.set(id, []);
      (rows.get(id)[y] ??= []).push(start, stop);
    }
    cache.set(view, new Map([...rows].map(([id, own]) => [id, outline(own)])));
  }
  return cache.get(view);
}

/** `rows[y]` lists where a row enters and leaves the object. Its sides are joined into closed loops. */
function outline(rows) {
  const sides = [];
  let above = [];
  for (let y = rows.findIndex(Boolean); y <= rows.length; y++) {
    const below = (rows[y] ?? []).map((x) => ({ x, y, drawn: false }));
    // Along the line between two rows, the ends of their sides pair up from left to right.
    const ends = [...above.map((side) => [side, "bottom"]), ...below.map((side) => [side, "top"])];
    ends.sort(([a], [b]) => a.x - b.x);
    ends.forEach(([side, end], at) => (side[end] = ends[at ^ 1]));
    sides.push(...below);
    above = below;
  }
  const loops = [];
  for (const first of sides) {
    if (first.drawn) continue;
    const loop = [];
    for (let [side, entry] = [first, "top"]; !side.drawn; ) {
      side.drawn = true;
      const [next, y] = entry === "top" ? [side.bottom, side.y + 1] : [side.top, side.y];
      if (next[0].x !== side.x) loop.push([side.x, y], [next[0].x, y]);
      [side, entry] = next;
    }
    loops.push(loop);
  }
  return loops;
}
