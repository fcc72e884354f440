import { address, ask, remember } from "./api.js";
import { ago, badge, card, clipped, empty, h, load, number, table } from "./dom.js";

const TYPING_PAUSE_MS = 200;

export function listPage(fields) {
  const results = card();
  const search = h("input", { type: "search", placeholder: "Filter by id", "aria-label": "Filter by id", value: fields.q });
  const flagged = h("input", { type: "checkbox", checked: Boolean(fields.flagged) });

  const list = (earlier = [], offset = 0) => load(results, async () => {
    const page = await ask("conversations", { offset, flagged: flagged.checked, containing: search.value });
    const rows = [...earlier, ...page.rows];
    const more = page.next_offset !== null &&
      h("button", { class: "more", type: "button", onclick: () => list(rows, page.next_offset) }, "Show older");
    if (rows.length) return [table(["Conversation", "#Events", "#Tokens logged", "#Swaps", "#Updated"], rows.map(cells)), more];
    return search.value || flagged.checked
      ? [empty("Nothing matches", flagged.checked ? "flag(reason) marks a conversation as failing." : "Try a shorter filter."), more]
      : empty("No conversations yet", "They appear with their first message. To look around, run precompact demo --serve.");
  });

  let typing;
  const filter = () => {
    if (!results.isConnected) return;
    remember("", { q: search.value, flagged: flagged.checked });
    list();
  };
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(filter, TYPING_PAUSE_MS);
  });
  flagged.addEventListener("change", filter);
  list();
  return [
    h("div", { class: "heading" }, h("h1", {}, "Conversations"), search, h("label", {}, flagged, "Flagged only")),
    results,
  ];
}

function cells(row) {
  const name = [
    h("a", { class: "id", href: address("conversation", { id: row.id }) }, row.id),
    row.flags.length > 0 && badge(`Flagged: ${clipped(row.flags.at(-1), 80)}`, "bad"),
    row.sender !== null && h("small", {}, ` from ${row.sender}`),
  ];
  return [name, number(row.events), number(row.tokens), number(row.swaps), ago(row.updated)];
}
