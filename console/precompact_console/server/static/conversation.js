import { address, ask, remember } from "./api.js";
import { chart, total } from "./chart.js";
import { ago, badge, card, counted, h, load, number, percent, stats } from "./dom.js";
import { factsPanel, rejectionsPanel } from "./facts.js";
import { handoffsPanel } from "./handoffs.js";
import { swapsPanel } from "./swaps.js";

export async function conversationPage(fields) {
  const overview = await ask("overview", { conversation: fields.id, agent: fields.agent });
  const target = { conversation: fields.id, agent: overview.agent };
  const state = { ...fields };
  const newest = overview.swaps.findLast((swap) => !swap.undone) ?? overview.swaps.at(-1);
  const chosen = () => overview.swaps.find((swap) => swap.number === Number(state.swap)) ?? newest;
  const curve = chart(overview, (swap) => open("swaps", swap.number));

  const onSwap = (swap) => {
    state.swap = swap.number;
    remember("conversation", state);
    curve.select(swap);
  };
  const panels = new Map([
    ["swaps", ["Swaps", async () => swapsPanel(target, overview.swaps, chosen(), onSwap)]],
    ["facts", ["Facts", () => factsPanel(target)]],
    ["rejected", ["Rejected", () => rejectionsPanel(target)]],
    ["handoffs", ["Handoffs", () => handoffsPanel(target)]],
  ]);
  const panel = h("div", { role: "tabpanel", id: "panel" });
  const tabs = [...panels].map(([name, [title]]) =>
    h("button", { role: "tab", id: `tab-${name}`, "aria-controls": "panel", onclick: () => open(name) }, title));

  function show(name) {
    for (const tab of tabs) {
      tab.ariaSelected = tab.id === `tab-${name}`;
      tab.tabIndex = tab.id === `tab-${name}` ? 0 : -1;
    }
    panel.setAttribute("aria-labelledby", `tab-${name}`);
    curve.select(chosen());
    load(panel, () => panels.get(name)[1]());
  }
  function open(tab, swap = state.swap) {
    remember("conversation", Object.assign(state, { tab, swap }));
    show(tab);
  }
  function onArrow(event) {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const next = step && tabs.at((tabs.indexOf(event.target) + step) % tabs.length);
    next?.focus();
    next?.click();
  }

  show(panels.has(state.tab) ? state.tab : "swaps");
  return [
    heading(overview),
    overview.row.flags.map((reason) => h("p", { class: "notice" }, h("strong", {}, "Flagged: "), reason)),
    figures(overview),
    curve.element,
    card(h("div", { role: "tablist", "aria-label": "Details", onkeydown: onArrow }, tabs), panel),
    overview.redacted && h("p", { class: "footnote" }, "Credentials and email addresses are redacted."),
  ];
}

function heading({ row, agent, agents, policy, format }) {
  const change = (event) => (location.hash = address("conversation", { id: row.id, agent: agents[event.target.selectedIndex] }));
  return h("div", { class: "heading" },
    h("h1", { class: "id" }, row.id),
    agents.length > 1
      ? h("label", {}, "Agent", h("select", { onchange: change }, agents.map((name) => h("option", { selected: name === agent }, name))))
      : badge(`agent ${agent}`),
    policy && badge(policy), format && badge(format), h("small", {}, ago(row.updated)));
}

function figures({ row, curve, swaps, budget }) {
  const ready = swaps.filter((swap) => swap.source === "ready").length;
  const slowest = swaps.reduce((most, swap) => Math.max(most, swap.seconds), 0);
  return stats(
    ["Context now", number(total(curve.at(-1))), budget ? `of ${number(budget.window - budget.reply)} tokens` : "no budget set"],
    ["Logged", number(row.tokens), `tokens, ${counted(row.events, "event")}`],
    ["Swaps", number(swaps.length), swaps.length > 0 && `${percent(ready / swaps.length)} ready`],
    ["Slowest swap", swaps.length ? `${(slowest * 1000).toFixed(1)} ms` : "–"]);
}
