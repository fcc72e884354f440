"""Model-labelled claims, for the tests and the benchmark of checking.

In the .txt files, a line `@ speaker text` starts a message, and each line after it is a claim about it:
`label | quote | text`. A quote of "=" is the whole message. The label is `true`, or the kind of fault.
`development.txt` was used while the checker was written. `held_out.txt` was written afterwards.
"""

from collections import Counter, defaultdict
from pathlib import Path

from precompact_policies.checking import check
from precompact_policies.notes import Claim
from tests.support.entries import entry

SETS = ("development", "held_out")


def cases(name):
    for line in Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("@ "):
            _, speaker, message = line.replace("⏎", "\n").split(" ", 2)
        elif line:
            label, quote, text = line.split(" | ")
            claim = Claim("facts", text, message if quote == "=" else quote, "m1")
            yield label, claim, entry(1, speaker, message)


def outcome(claim, source):
    """`reworded` if the claim's own text would reach a context."""
    added = check([claim], [source], []).added
    if not added:
        return "dropped"
    return "reworded" if added[0].text == claim.text else "quoted"


def outcomes(name):
    counts = defaultdict(Counter)
    for label, claim, source in cases(name):
        counts[label][outcome(claim, source)] += 1
    return counts
