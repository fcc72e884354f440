import { ask } from "./api.js";
import { card, empty, h, load, number, percent, stats, table } from "./dom.js";

const REFRESH_MS = 3000;

export function fleetPage() {
  const body = h("div", { class: "live" });
  const refresh = async () => {
    await load(body, async () => figures(await ask("fleet")));
    setTimeout(() => body.isConnected && refresh(), REFRESH_MS);
  };
  refresh();
  return [h("div", { class: "heading" }, h("h1", {}, "Fleet"), h("small", {}, "Refreshes every 3 seconds")), body];
}

function figures({ status: { workers, backlog, tallies, ready_rate, problems }, embedded }) {
  const totals = Object.entries(tallies).filter(([name]) => !name.startsWith("folds_within")).sort().map(([name, amount]) =>
    [name.replaceAll("_", " ").replace(":", ": "), number(Math.round(amount * 100) / 100)]);
  const none = embedded
    ? empty("No worker processes", "This store is embedded: each client folds on its own threads.")
    : empty("No worker is running", "Start one with precompact worker. Until then, agents extract their own summaries.");
  return [
    problems.map((problem) => h("p", { class: "notice" }, problem)),
    stats(
      ["Workers", number(workers.length), embedded ? "embedded store" : "processes"],
      ["Waiting", number(backlog.waiting), `and ${number(backlog.leased)} being folded`],
      ["Lag", `${backlog.lag.toFixed(1)} s`, "longest wait"],
      ["Ready rate", ready_rate === null ? "–" : percent(ready_rate), "of swaps"]),
    card(workers.length
      ? table(["Host", "#Process", "Version", "Summarizer", "#Busy"], workers.map((worker) =>
        [worker.host, worker.pid, worker.version, worker.summarizer, `${worker.busy} of ${worker.concurrency}`]))
      : none),
    totals.length > 0 && card(table(["Since the store began", "#Total"], totals)),
  ];
}
