// Turns a frame's runs into paths that follow the pixels exactly, at any zoom.

const cache = new WeakMap();

/** A map from each object's id to its outline, which also serves to fill it. */
export function shapesOf(view) {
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
  const path = new Path2D();
  for (const first of sides) {
    if (first.drawn) continue;
    path.moveTo(first.x, first.y);
    for (let [side, entry] = [first, "top"]; !side.drawn; ) {
      side.drawn = true;
      const [next, y] = entry === "top" ? [side.bottom, side.y + 1] : [side.top, side.y];
      if (next[0].x !== side.x) {
        path.lineTo(side.x, y);
        path.lineTo(next[0].x, y);
      }
      [side, entry] = next;
    }
    path.closePath();
  }
  return path;
}
