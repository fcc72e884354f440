// The token curve. A point is [position, ...tiers, trigger, limit].

import { card, clipped, fill, h, number, short, svg } from "./dom.js";

const TIERS = ["pinned", "summary", "ledger", "digest", "recent"];
const [TRIGGER, LIMIT] = [TIERS.length + 1, TIERS.length + 2];
const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [250, 52, 18, 24, 28];
const [MARKER_ROOM, LABEL_ROOM] = [9, 70]; // Pixels. Marks closer than this are left out.

const stacked = (point, tiers) => point.slice(1, tiers + 1).reduce((sum, tokens) => sum + tokens, 0);
export const total = (point) => stacked(point, TIERS.length);

export function chart(overview, onSwap) {
  const plot = h("div", { class: "plot" });
  const readout = h("small", { class: "readout" });
  const legend = h("ul", { class: "legend" });
  let selected, marks;

  const describe = (point) => {
    const values = [...TIERS, "trigger", "limit"].map((name, index) => [name, point[index + 1]]);
    fill(legend, values.map(([name, value]) => value !== null && h("li", { class: name }, name, h("b", {}, short(value)))));
    readout.textContent = `${number(total(point))} at event ${number(point[0])}`;
  };
  const select = (swap) => {
    selected = swap;
    marks?.(swap);
  };
  new ResizeObserver(() => {
    if (!plot.clientWidth) return;
    marks = draw(plot, overview, describe, onSwap);
    marks(selected);
  }).observe(plot);
  describe(overview.curve.at(-1));
  return { element: card(h("div", { class: "bar" }, h("h2", {}, "Tokens by tier"), readout, legend), plot), select };
}

function ticks(most, count) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(1, most / count)));
  const step = [1, 2, 5, 10].map((factor) => factor * magnitude).find((size) => most / size <= count) ?? most;
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
}

function spaced(items, place, room) {
  let last = -Infinity;
  return items.filter((item) => place(item) - last >= room && ((last = place(item)), true));
}

function draw(plot, { curve, swaps, phases }, describe, onSwap) {
  const [width, floor, end] = [plot.clientWidth, HEIGHT - BOTTOM, Math.max(1, curve.at(-1)[0])];
  const peak = curve.reduce((most, point) => Math.max(most, total(point)), 1);
  // A limit far above the curve would flatten it.
  const most = curve.reduce((top, point) => Math.max(top, ...[point[TRIGGER], point[LIMIT]].filter((size) => size < 4 * peak)), peak) * 1.04;
  const x = (position) => LEFT + (position / end) * (width - LEFT - RIGHT);
  const y = (tokens) => floor - (tokens / most) * (floor - TOP);
  const pairs = (points, size) => points.map((point) => `${x(point[0]).toFixed(1)},${y(size(point)).toFixed(1)}`).join(" ");
  const rule = (kind, at) => svg("line", { class: kind, x1: at, x2: at, y1: TOP - 14, y2: floor });
  const level = (kind, index) => {
    const known = curve.filter((point) => point[index] !== null && point[index] <= most);
    return svg("polyline", { class: `level ${kind}`, points: pairs(known, (point) => point[index]) });
  };
  const marker = (swap, kind = "") =>
    svg("circle", { class: `swap ${swap.source} ${kind}`, cx: x(swap.position), cy: y(swap.tokens_before), r: kind ? 6 : 4 },
      svg("title", {}, `Swap ${swap.number}: ${number(swap.tokens_before)} → ${number(swap.tokens_after)} tokens, ${swap.source}`));
  const nearest = (items, place, event) => {
    const distance = (item) => Math.abs(x(place(item)) - (event.clientX - plot.getBoundingClientRect().left));
    return items.reduce((best, item) => (distance(item) < distance(best) ? item : best));
  };

  const [cursor, selection] = [svg("g"), svg("g")];
  const hover = (event) => {
    const point = nearest(curve, (item) => item[0], event);
    fill(cursor, rule("cursor", x(point[0])));
    describe(point);
  };
  const leave = () => {
    fill(cursor);
    describe(curve.at(-1));
  };
  const pick = (event) => swaps.length && onSwap(nearest(swaps, (swap) => swap.position, event));
  const label = `Context size along ${number(end)} events: at most ${number(peak)} tokens, with ${swaps.length} swaps`;

  fill(plot, svg("svg", { width, height: HEIGHT, role: "img", "aria-label": label, onpointermove: hover, onpointerleave: leave, onclick: pick },
    ticks(most, 5).map((tokens) => [
      svg("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: y(tokens), y2: y(tokens) }),
      svg("text", { x: LEFT - 8, y: y(tokens) + 4, "text-anchor": "end" }, short(tokens))]),
    ticks(end, Math.max(2, width / 110)).map((position) =>
      svg("text", { x: x(position), y: HEIGHT - 10, "text-anchor": "middle" }, position ? number(position) : "event 0")),
    TIERS.map((tier, index) => svg("polygon", {
      class: `tier ${tier}`,
      points: `${pairs(curve, (point) => stacked(point, index + 1))} ${pairs(curve.toReversed(), (point) => stacked(point, index))}`,
    })),
    svg("polyline", { class: "outline", points: pairs(curve, total) }),
    level("trigger", TRIGGER), level("limit", LIMIT),
    spaced(phases, ([at]) => x(at), MARKER_ROOM).map(([at, name]) => svg("g", {}, rule("phase", x(at)), svg("title", {}, name))),
    spaced(phases, ([at]) => x(at), LABEL_ROOM).map(([at, name]) => {
      const flipped = x(at) > width - LABEL_ROOM - RIGHT;
      return svg("text", { class: "phase", x: x(at) + (flipped ? -5 : 5), y: TOP - 6, "text-anchor": flipped && "end" }, clipped(name, 11));
    }),
    cursor, spaced(swaps, (swap) => x(swap.position), MARKER_ROOM).map((swap) => marker(swap)), selection));
  return (swap) => fill(selection, swap && marker(swap, "selected"));
}
