"""Cuts recorded runs short, hands them off, and counts the identifiers that the receiver still has.

    python benchmarks/handoffs.py RUNS SCORER [--max-tokens 2700]

Each run is cut at a quarter, a half and three quarters of its model calls. An identifier is needed
if it was seen before the cut and one of the next 20 model calls uses it. The receiver has no system
prompt, so all that it holds comes from the brief. RUNS and SCORER are as in quality.py.
"""

from collections import Counter
from typing import Any

from quality import Run, corpus_arguments, runs_in

from precompact import Budget
from precompact.testing import temporary_client

CUTS = (0.25, 0.5, 0.75)
CALLS_AHEAD = 20


def handoff_score(run: Run, scorer: dict[str, Any], max_tokens: int) -> Counter[str]:
    messages, text = run["messages"], scorer["text"]
    calls = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    total: Counter[str] = Counter()
    with temporary_client() as pc:
        budget = Budget(window=scorer["limit_for"](run), reply=0)
        chat = pc.conversation("run", budget=budget, tools=run.get("tools") or None)
        cuts = {calls[int(share * len(calls))] for share in CUTS}
        for index, message in enumerate(messages[: max(cuts) + 1]):
            if message["role"] == "assistant":
                pc.settle()
                chat.context()
            if index in cuts:
                context = chat.handoff(f"receiver-{index}", max_tokens=max_tokens).context().messages
                seen, held = "\n".join(map(text, messages[:index])), "\n".join(map(text, context))
                ahead = [scorer["call_text"](messages[at]) for at in calls if at >= index][:CALLS_AHEAD]
                needed = [value for value in scorer["identifiers"]("\n".join(ahead)) if value in seen]
                total.update(
                    handoffs=1,
                    needed=len(needed),
                    held=sum(value in held for value in needed),
                    too_long=sum(map(scorer["tokens"], context)) > max_tokens,
                )
            chat.append(message)
        pc.settle()
    return total


def main() -> None:
    parser = corpus_arguments(__doc__)
    parser.add_argument("--max-tokens", type=int, default=2700)
    options = parser.parse_args()
    totals: dict[str, Counter[str]] = {}
    for family in options.family or ("coding", "interactive"):
        for is_other, run in runs_in(options.runs / family):
            score = handoff_score(run, options.scorer, options.max_tokens)
            for name in ("all", family, *(["other half"] if is_other else [])):
                totals.setdefault(name, Counter()).update(score)
    for name, total in totals.items():
        share = total["held"] / max(total["needed"], 1)
        print(
            f"{name:12} {total['held']:,} of {total['needed']:,} held ({share:.1%}) "
            f"in {total['handoffs']} handoffs, {total['too_long']} over max_tokens"
        )


if __name__ == "__main__":
    main()
