import { address, ask } from "./api.js";
import { clipped, empty, h, number, svg } from "./dom.js";
import { linked } from "./message.js";

const [WIDTH, HEIGHT, ACROSS, DOWN, MARGIN] = [230, 54, 356, 72, 20];

export async function handoffsPanel(target) {
  const { conversation } = target;
  const nodes = await ask("handoffs", { conversation });
  if (nodes.length < 2) return empty("No handoffs", "handoff(to) opens a conversation for another agent, with a brief.");
  // Senders come before their receivers, so a first receiver can share its sender's row.
  let row = 0;
  const senders = [];
  nodes.forEach((node, index) => {
    if (index && node.depth <= nodes[index - 1].depth) row += 1;
    Object.assign(node, { x: MARGIN + node.depth * ACROSS, y: MARGIN + row * DOWN, from: senders[node.depth - 1] });
    senders[node.depth] = node;
  });
  const size = {
    width: Math.max(...nodes.map((node) => node.x)) + WIDTH + MARGIN,
    height: row * DOWN + HEIGHT + 2 * MARGIN,
  };
  const graph = h("div", { class: "scroll" }, svg("svg", { class: "graph", role: "group", "aria-label": "Handoffs", ...size },
    nodes.map((node) => node.from && edge(node.from, node)),
    nodes.map((node) => box(node, node.id === conversation && !node.deleted))));
  const brief = nodes.find((node) => node.brief)?.brief;
  return [graph, brief && h("section", { class: "brief" }, h("h3", {}, "The brief it opened with"), h("pre", {}, linked(target, brief)))];
}

function edge(from, to) {
  const [start, y] = [from.x + WIDTH, to.y + HEIGHT / 2];
  return [
    svg("path", { d: `M${start},${from.y + HEIGHT / 2}h16V${y}H${to.x - 2}m-7,-4l7,4l-7,4` }),
    to.brief_tokens > 0 && svg("text", { x: start + 24, y: y - 8 }, `${number(to.brief_tokens)} tokens`),
  ];
}

function box({ id, agent, note, deleted, x, y }, current) {
  const href = address("conversation", { id, tab: "handoffs" });
  return svg(deleted ? "g" : "a", { href: !deleted && href, class: deleted && "deleted", "aria-current": current && "true" },
    svg("title", {}, note ? `${id}\n${note}` : id),
    svg("rect", { x, y, width: WIDTH, height: HEIGHT, rx: 8 }),
    svg("text", { class: "agent", x: x + 12, y: y + 22 }, clipped(agent, 18), deleted && " (deleted)"),
    svg("text", { x: x + 12, y: y + 41 }, clipped(id, 28)));
}
