import { currentAddress } from "./api.js";
import { conversationPage } from "./conversation.js";
import { card, empty, h, load } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { listPage } from "./list.js";

const PAGES = new Map([["list", listPage], ["conversation", conversationPage], ["fleet", fleetPage]]);
const main = document.querySelector("main");
const root = document.documentElement;

function show() {
  document.querySelector("dialog").close();
  return load(main, async () => {
    const { page, fields } = currentAddress();
    for (const link of document.querySelectorAll("[data-page]")) {
      link.ariaCurrent = link.dataset.page === (page === "fleet" ? "fleet" : "list") ? "page" : null;
    }
    document.title = `${fields.id ?? (page === "fleet" ? "Fleet" : "Conversations")} · precompact`;
    return PAGES.get(page)?.(fields) ?? empty("No such page", "Pick one above.");
  });
}

async function askForToken() {
  const input = h("input", { id: "token", type: "password", autocomplete: "off", required: true, pattern: "\\s*[!-~]+\\s*" });
  const submit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", input.value.trim());
    show();
  };
  const refused = sessionStorage.getItem("token");
  sessionStorage.removeItem("token");
  const form = h("form", { class: "token", onsubmit: submit }, card(
    h("h1", {}, "This server needs its token"),
    h("p", { class: "muted" }, "It is the server's PRECOMPACT_TOKEN. This tab keeps it until you close it."),
    refused && h("p", { class: "notice", role: "alert" }, "That token was refused."),
    h("label", { for: "token" }, "Token"), input, h("button", {}, "Open")));
  document.querySelector("dialog").close();
  await load(main, async () => form);
  input.focus();
}

document.querySelector("#theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
});
if (localStorage.getItem("theme")) root.dataset.theme = localStorage.getItem("theme");

addEventListener("unauthorized", askForToken);
addEventListener("hashchange", async () => {
  await show();
  if (!main.contains(document.activeElement)) main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
show();
