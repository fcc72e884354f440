import { ask } from "./api.js";
import { badge, counted, empty, fill, h, load, number, percent } from "./dom.js";
import { linked, openMessage, pointerButton } from "./message.js";

const SOURCES = {
  ready: ["good", "A worker's summary was ready."],
  bridged: ["warn", "The agent brought a worker's summary up to date."],
  fallback: ["bad", "No summary was ready, so the agent extracted one."],
};
const CAUSES = { trigger: "at the trigger", limit: "at the limit", phase: "at a phase change", forced: "on request" };
const FIRST_IDENTIFIERS = 10;
const MESSAGES_PER_FRAME = 80;

export function swapsPanel(target, swaps, first, onSwap) {
  if (!first) return empty("No swaps yet", "The first comes when the context passes its trigger, or a phase ends.");
  const [body, about] = [h("div"), h("span", { class: "about" })];
  const select = h("select", { "aria-label": "Swap" }, swaps.map((swap) =>
    h("option", { selected: swap === first }, `Swap ${swap.number} of ${swaps.length}${swap.undone ? " (undone)" : ""}`)));
  const choose = (index) => {
    if (!swaps[index]) return;
    select.selectedIndex = index;
    onSwap(swaps[index]);
    show(swaps[index]);
  };
  const step = (by, name, arrow) =>
    h("button", { type: "button", "aria-label": name, onclick: () => choose(select.selectedIndex + by) }, arrow);
  const [previous, next] = [step(-1, "Previous swap", "←"), step(1, "Next swap", "→")];

  function show(swap) {
    const [tone, meaning] = SOURCES[swap.source];
    [previous.ariaDisabled, next.ariaDisabled] = [swap === swaps[0], swap === swaps.at(-1)];
    fill(about,
      h("b", {}, `${number(swap.tokens_before)} → ${number(swap.tokens_after)} tokens`),
      badge(swap.source, tone),
      h("small", {}, `Made ${CAUSES[swap.cause]}, in ${(swap.seconds * 1000).toFixed(1)} ms. ${meaning}`));
    load(body, async () => sideBySide(target, await ask("swap", { ...target, number: swap.number })));
  }
  select.addEventListener("change", () => choose(select.selectedIndex));
  show(first);
  return [h("div", { class: "bar" }, previous, select, next, about), body];
}

function sideBySide(target, { before, after, kept, dropped, withheld }) {
  const all = kept.total + dropped.total;
  const side = (title, lines) => h("section", { class: "side", "aria-label": title },
    h("h3", {}, title, h("small", {}, counted(lines.length, "message"))),
    messages(target, lines));
  return [
    withheld > 0 && h("p", { class: "notice" }, `Not shown: ${counted(withheld, "message")} that a rewind has since removed.`),
    h("div", { class: "columns" },
      identifiers(target, "dropped", dropped, "in the log only, where recall finds them"),
      identifiers(target, "kept", kept, all ? `${percent(kept.total / all)} of those in the text that left` : "")),
    h("div", { class: "columns" }, side("Before", before), side("After", after)),
  ];
}

function identifiers(target, kind, { total, listed }, detail) {
  const chip = ({ value, kind, pointer }) => pointer
    ? h("button", { class: "chip", type: "button", title: `${kind}, from ${pointer}`, onclick: () => openMessage(target, pointer, value) }, value)
    : h("span", { class: "chip", title: `${kind}, from the earlier summary` }, value);
  const chips = h("div", { class: "chips" });
  const showAll = () => {
    fill(chips, listed.map(chip), total > listed.length && h("small", {}, `and ${number(total - listed.length)} more`));
    chips.querySelectorAll("button")[FIRST_IDENTIFIERS]?.focus();
  };
  fill(chips, listed.slice(0, FIRST_IDENTIFIERS).map(chip),
    total > FIRST_IDENTIFIERS && h("button", { class: "link", type: "button", onclick: showAll }, `${number(total - FIRST_IDENTIFIERS)} more`));
  return h("section", { class: `identifiers ${kind}` },
    h("h3", {}, `${counted(total, "identifier")} ${kind}`, total > 0 && h("small", {}, detail)), chips);
}

// A large context has thousands, so the page does not wait for those below the fold.
function messages(target, lines) {
  const list = h("div", { class: "lines" });
  const addMore = () => {
    const done = list.childElementCount;
    list.append(...lines.slice(done, done + MESSAGES_PER_FRAME).map((line) => message(target, line)));
    if (list.childElementCount < lines.length) requestAnimationFrame(() => setTimeout(() => list.isConnected && addMore()));
  };
  addMore();
  return list;
}

function message(target, { role, pointer, tokens, text, fate, cut }) {
  const details = h("details", { class: `line ${fate}`, open: role === "summary" && fate === "added" },
    h("summary", {},
      h("span", { class: "pointer" }, pointer), h("span", { class: "role" }, role),
      h("span", { class: "preview" }, text.slice(0, 200)),
      h("span", { class: "fate" }, fate !== "kept" && fate), h("span", { class: "number" }, number(tokens))));
  const expand = () => details.open && details.children.length === 1 && details.append(
    h("div", { class: "text" }, h("pre", {}, pointer ? text : linked(target, text), cut && "…"),
      pointer && pointerButton(target, pointer, { label: "Open the original" })));
  details.addEventListener("toggle", expand);
  expand();
  return details;
}
