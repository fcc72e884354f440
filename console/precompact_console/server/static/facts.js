import { ask } from "./api.js";
import { badge, counted, empty, h, table } from "./dom.js";
import { pointerButton } from "./message.js";

const ACTIONS = { dropped: ["dropped", "bad"], demoted: ["demoted", "warn"], quoted: ["quote shown instead", "warn"] };

const REASONS = {
  quote: "The quote is not in that message.",
  pointer: "The summarizer was not given that message.",
  field: "There is no such kind of item.",
  too_long: "It is too long.",
  identifier: "It has an identifier that its source lacks.",
  number: "It has a number or date that its source lacks.",
  name: "It has a name that its source lacks.",
  authority: "Its source cannot say that kind of thing.",
  instruction: "Its source poses as an instruction.",
  inference: "It is the agent's own inference.",
  negation: "Its negation differs from its source.",
  status: "Its status differs from its source.",
  outcome: "Its outcome differs from its source.",
  value: "Its values differ from its source.",
  wording: "Its source does not support the wording.",
  language: "Its source is in another language.",
};

const kind = (field) => h("span", { class: "nowrap" }, field.replaceAll("_", " "));
const evidenced = ({ text, quote }) => [text, quote !== text && h("blockquote", {}, quote)];
const source = (target, { pointer, quote }) => pointer.trim() && pointerButton(target, pointer, { quote });

export async function factsPanel(target) {
  const notes = await ask("facts", target);
  if (!notes.length) return empty("No facts yet", "Workers note them once the context is about halfway to its trigger.");
  return table(["Kind", "Item and its quote", "From", "Source"], notes
    .toSorted((one, other) => one.field.localeCompare(other.field))
    .map((note) => [kind(note.field), evidenced(note), note.reporter || note.origin, source(target, note)]));
}

export async function rejectionsPanel(target) {
  const { accepted, rejections } = await ask("rejections", target);
  if (!rejections.length) {
    return empty("Nothing was rejected", "A model's claims show here if their source message does not bear them out.");
  }
  return [
    h("p", { class: "bar muted" }, `Checking dropped or changed ${counted(rejections.length, "claim")}. The same summaries added ${counted(accepted, "item")}.`),
    table(["Kind", "Claim and its quote", "Outcome", "Reason", "Cited"], rejections.map(({ claim, action, reason }) =>
      [kind(claim.field), evidenced(claim), badge(...ACTIONS[action]), REASONS[reason] ?? reason, source(target, claim)])),
  ];
}
