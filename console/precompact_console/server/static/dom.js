// Builds elements. A string always becomes a text node, and the page's policy forbids HTML from strings.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

export const h = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const number = new Intl.NumberFormat("en").format;
export const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
export const percent = new Intl.NumberFormat("en", { style: "percent" }).format;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

export function ago(time) {
  const seconds = Math.max(0, Date.now() / 1000 - time);
  const unit = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size);
  const text = unit ? `${Math.floor(seconds / unit[0])} ${unit[1]} ago` : "just now";
  return h("time", { title: new Date(time * 1000).toLocaleString() }, text);
}

export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);
export const empty = (title, hint) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, hint));
export const card = (...children) => h("section", { class: "card" }, children);

export const stats = (...items) =>
  h("dl", { class: "stats" }, items.map(([name, value, detail]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, value, detail && h("small", {}, detail)))));

// A heading that starts with "#" marks a column of numbers.
export function table(headings, rows) {
  const kind = (column) => headings[column].startsWith("#") && "number";
  return h("div", { class: "scroll" }, h("table", {},
    h("thead", {}, h("tr", {}, headings.map((text, column) =>
      h("th", { scope: "col", class: kind(column) }, text.replace(/^#/, ""))))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell, column) => h("td", { class: kind(column) }, cell)))))));
}

// Fills the element once the content has come, unless newer content was asked for meanwhile.
const newest = new WeakMap();
export async function load(element, make) {
  newest.set(element, make);
  element.setAttribute("aria-busy", "true");
  const content = await make().catch((error) =>
    h("div", { class: "empty failed", role: "alert" },
      h("strong", {}, error.title ?? "That did not load"),
      h("p", {}, error.message),
      !error.final && h("button", { type: "button", onclick: () => load(element, make) }, "Try again")));
  if (newest.get(element) !== make) return;
  fill(element, content);
  element.removeAttribute("aria-busy");
}
