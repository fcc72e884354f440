"""Whether a claim's own words say no more, and no less, than the statement that it quotes."""

import re
from collections import Counter
from collections.abc import Sequence

from precompact_policies.checking import lexicon
from precompact_policies.checking.terms import Term, code_names, terms
from precompact_policies.notes import Origin

_VALUES = ("number", "identifier")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}")
_KEY = re.compile(r"""["'](\w+)["']:|(\w+)=""")
_LINKS = frozenset({"of", "in", "into", "on", "at", "to", "for", "with", "by", "as", "per", "via"})
_PLACING = frozenset({"from", "to", "and"})


def invention(text: str, statement: str, message: str) -> str:
    """The kind of value that the text has and its message lacks, if there is one."""
    said = terms(statement)
    known = {term.key for term in said}
    for term in terms(text):
        spelled_out = term.written.isalpha()
        if term.kind in _VALUES and term.key not in known and not spelled_out and not _has(message, term):
            return term.kind
    if any(name not in message for name in code_names(text)):
        return "identifier"
    for name in _NAME.findall(text):
        term = terms(name)[0]
        is_new = term.kind == "word" and term.key not in known and name.lower() not in lexicon.MONTHS
        if is_new and not any(form in message for form in (name, name.lower(), name.upper())):
            return "name"
    return ""


def _has(message: str, value: Term) -> bool:
    for form in {value.key, value.written}:
        literal = re.escape(form)
        edge = r"\d" if value.kind == "number" else "[A-Za-z0-9]"
        # The literal comes first, so that the search runs at the speed of a plain one.
        if re.search(f"{literal}(?<!{edge}{literal})(?!{edge})", message):
            return True
    return False


def mismatch(text: str, statement: str, origin: Origin) -> str:
    """Why the text cannot stand in for the statement, or "" if it can."""
    said = terms(statement)
    keys = {term.key for term in said}
    speakers = lexicon.SPEAKERS[origin]
    claimed = [term for term in terms(text) if term.key in keys or term.written.lower() not in speakers]
    if reason := _qualifiers_differ(claimed, said):
        return reason
    if any(term.kind in _VALUES and term.key not in keys for term in claimed):
        return "value"
    if not _words_supported(claimed, said) or any(name not in statement for name in code_names(text)):
        return "wording"
    if not _readable(claimed, said, statement):
        return "language"
    return "" if _in_order(claimed, said) else "value"


def _qualifiers_differ(claimed: Sequence[Term], said: Sequence[Term]) -> str:
    ours, theirs = (
        Counter(term.key for term in side if term.kind == "qualifier") for side in (claimed, said)
    )
    if ours["not"] != theirs["not"]:
        return "negation"
    # "Cannot" is read as a plain "not", so "could not" and "was not able to" must be too.
    ignored = {"able", "maybe"} if ours["not"] and _only_could(claimed) and _only_could(said) else set()
    return "status" if (ours.keys() ^ theirs.keys()) - ignored else ""


def _only_could(side: Sequence[Term]) -> bool:
    return all(term.written.lower() == "could" for term in side if term.key == "maybe")


def _words_supported(claimed: Sequence[Term], said: Sequence[Term]) -> bool:
    """Tense counts: "deploying" is not "deployed", and "was deleted" is not "delete"."""
    forms = {(term.key, term.past) for term in said if term.kind == "word"}
    if any(term.key == "complete" and term.written.lower().startswith("succe") for term in said):
        forms |= {(key, True) for key, _ in forms}
    has_substance = any(term.kind not in ("filler", "qualifier") for term in claimed)
    return has_substance and all((term.key, term.past) in forms for term in claimed if term.kind == "word")


def _readable(claimed: Sequence[Term], said: Sequence[Term], statement: str) -> bool:
    """Any word of an unknown language may be its "not", so none may be left out or moved."""
    words = [term.written for term in said if term.kind not in _VALUES and term.written.isalpha()]
    if not all(word.isascii() or word.istitle() for word in words):
        return False
    fillers = sum(term.kind == "filler" for term in said)
    if 5 * fillers >= len(words) and any(word.lower() in lexicon.ENGLISH for word in words):
        return True
    labels = {term.key for match in _KEY.findall(statement) for term in terms("".join(match))}
    kept = iter(term.key for term in claimed)
    return all(term.key in kept for term in said if term.kind == "word" and term.key not in labels)


def _in_order(claimed: Sequence[Term], said: Sequence[Term]) -> bool:
    """Where there is anything to mix up, a claim must follow its quote's order.

    It may not jump into another clause, nor over a rival of an amount, id, name or outcome that it states.
    """
    roles = [_role(term) for term in said]
    distinct = Counter(role for role, _ in {(role, t.key) for role, t in zip(roles, said, strict=True)})
    keys = {term.key for term in claimed}
    stated = {role for role, term in zip(roles, said, strict=True) if role and term.key in keys}
    rivals = {role for role in stated if distinct[role] > 1}
    present = {term.key for term in said}
    if not rivals and not present & {"and", "but", "not"}:
        return ("by" in keys) == ("by" in present) and not _mirrored(claimed, said)
    wanted = [t.key for t in claimed if t.kind != "filler" or t.key == "by" or t.key in present & _PLACING]
    starts = [index for index, term in enumerate(said) if term.key == wanted[0]]
    return any(_follows(wanted, said[start:], roles[start:], rivals) for start in starts[:8])


def _mirrored(claimed: Sequence[Term], said: Sequence[Term]) -> bool:
    """Whether two terms change sides around a third, as in "B blocks A" for "A blocks B"."""
    places = {t.key: place for place, t in enumerate(said) if t.kind != "filler" or t.key in _LINKS}
    order = [places[term.key] for term in claimed if term.key in places]
    return any(max(order[:at]) > order[at] > min(order[at + 1 :]) for at in range(1, len(order) - 1))


def _role(term: Term) -> str:
    if term.kind == "qualifier" or term.past:
        return "outcome"
    if term.kind == "word":
        return "name" if term.written.istitle() else ""
    return "" if term.kind == "filler" else term.kind


def _follows(wanted: Sequence[str], said: Sequence[Term], roles: Sequence[str], rivals: set[str]) -> bool:
    matched = 0
    for term, role in zip(said, roles, strict=True):
        if matched == len(wanted):
            if role == "outcome" and role in rivals:  # "Closed, then reopened" is not "closed".
                return False
        elif term.key == wanted[matched]:
            matched += 1
        elif role in rivals or term.key in ("and", "by"):
            return False
    return matched == len(wanted)
