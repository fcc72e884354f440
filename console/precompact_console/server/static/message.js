// The dialog with an original message, and the pointers that open it.

import { ask } from "./api.js";
import { badge, counted, fill, h, load } from "./dom.js";

const CITATION = /(\[m\d[^\]\n]{0,200}\])/;
const POINTER = /\b(m\d+(?:[a-z]{12})?(?:\.\d+)*)\b/;
const dialog = document.querySelector("dialog");
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());

export const pointerButton = (target, pointer, { quote, label } = {}) =>
  h("button", { class: "link", type: "button", onclick: () => openMessage(target, pointer, quote) }, label ?? pointer);

// Splitting on a group puts the matches at the odd places.
const splitting = (text, pattern, make) => text.split(pattern).map((part, index) => (index % 2 ? make(part) : part));
export const linked = (target, text) =>
  splitting(text, CITATION, (citation) => splitting(citation, POINTER, (pointer) => pointerButton(target, pointer)));

export async function openMessage(target, pointer, quote = "") {
  const [body, about] = [h("div", { class: "original", tabindex: 0 }), h("span", { class: "about" })];
  fill(dialog, h("div", { class: "bar" }, h("h2", {}, `Message ${pointer}`), about,
    h("button", { type: "button", class: "close", onclick: () => dialog.close() }, "Close")), body);
  dialog.showModal();
  const read = (earlier, offset) => load(body, async () => {
    const page = await ask("message", { ...target, pointer, offset });
    const text = earlier + page.text;
    fill(about, badge(page.role), h("small", {}, `agent ${page.agent}, ${counted(page.tokens, "token")}`));
    return [
      h("pre", {}, marked(text, quote)),
      page.next_offset !== null && h("button", { type: "button", onclick: () => read(text, page.next_offset) }, "Read on"),
    ];
  });
  await read("", 0);
  body.querySelector("mark")?.scrollIntoView({ block: "center" });
}

function marked(text, quote) {
  const words = quote.trim().split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const found = quote.trim() && new RegExp(words.join("\\s+"), "i").exec(text);
  if (!found) return text;
  return [text.slice(0, found.index), h("mark", {}, found[0]), text.slice(found.index + found[0].length)];
}
