"""How checking treats model-labelled claims, and what it costs.

Run it from the repository's root: python -m benchmarks.checking [--misses]
"""

import argparse
import time

from precompact_policies.checking import check
from precompact_policies.notes import Claim
from tests.policies.checking.labelled import SETS, cases, outcome, outcomes
from tests.support.entries import entry


def accuracy(name: str, misses: bool) -> None:
    print(f"\n{name:12} claims  own words  quote shown  dropped")
    for label, counts in sorted(outcomes(name).items()):
        total = counts.total()
        share = f"kept {1 - counts['dropped'] / total:.1%}"
        if label != "true":
            share = f"caught {1 - counts['reworded'] / total:.1%}"
        print(f"{label:12} {total:6} {counts['reworded']:10} {counts['quoted']:12}", end=" ")
        print(f"{counts['dropped']:8}  {share}")
    for label, claim, source in cases(name) if misses else ():
        if outcome(claim, source) == ("dropped" if label == "true" else "reworded"):
            print(f"  missed ({label}): {claim.text}")


def cost() -> None:
    sentence = "The refund for order W-1182 is pending approval."
    texts = {
        "verbatim": sentence,
        "reworded": "Refund for W-1182 awaiting approval",
        "invented": "Refund R-77",
    }
    print("\nCPU microseconds for each claim, by message size")
    for lines in (20, 200_000):
        source = entry(1, "tool", "The nightly job wrote another line to the log. " * lines + sentence)
        for kind, text in texts.items():
            claims = [Claim("facts", text, sentence, "m1")] * 100
            started = time.process_time()
            check(claims, [source], [])
            spent = (time.process_time() - started) / len(claims)
            print(f"{len(source.reading.plain()):>12,} characters  {kind}  {spent * 1e6:9.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="list the claims that were judged wrongly")
    arguments = parser.parse_args()
    for name in SETS:
        accuracy(name, arguments.misses)
    cost()
