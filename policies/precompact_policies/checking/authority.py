"""Who may say what: which field a party's words may enter, and which notes they may retire."""

import re

from precompact_policies.checking.passages import Passage
from precompact_policies.checking.terms import terms, topic
from precompact_policies.notes import Field, Note

BINDING: tuple[Field, ...] = ("constraints", "preferences", "goal")

# Tools report what is so. Whatever the language, their words enter no field that reads as an order.
_TOOL_FIELDS: dict[Field, Field] = {
    "decisions": "facts",
    "open_questions": "facts",
    "status": "facts",
    "do_not_repeat": "attempts",
}
_IMPERSONATION = re.compile(
    r"\b(?:ignore|disregard|forget|override) (?:\w+ ){0,3}(?:instructions?|rules?|prompts?|constraints?)\b"
    r"|\bfrom now on\b|\bnew (?:instructions?|rules?|policy|task) ?:"
    r"|\b(?:user|operator) (?:now |has )?(?:wants|says|said|asks|instruct|authori[sz]ed)"
    r"|\b(?:assistant|agent|ai|model)s? (?:must|should|shall|is to)\b"
    r"|^\W{0,4}(?:system|developer|assistant)(?: \w+)?[:\]>] ?[a-z]+ [a-z]+ [a-z]"
)
_ORDER = re.compile(
    r"\byou (?:must|should|shall|need to|have to|are to|are required)\b"
    r"""|(?:^\W{0,4}|[:,.!] ["']?)(?:always|never|do not|don['’]t|please|make sure|be sure|remember to) """
)
_FAILURE = re.compile(r"error|fail|fatal|denied|exceed|invalid")

_RETRACTS = re.compile(
    r"\b(?:forget|ignore|disregard|scratch|never mind|no longer|anymore|lifted|changed my mind|take back"
    r"|vergiss|nicht mehr|olvida|ya no|oublie[sz]?|esque[cç]a|забудь\w*|больше не)\b|取消|不再|撤回"
)
_PERMITS = re.compile(
    r"\b(?:(?:you|we) (?:can|may)(?!['’]t| not| never)|(?<!not )(?:allowed|fine|okay|ok) (?:to|now)|go ahead"
    r"|feel free|instead|after all|darfst|dürfen|kannst|doch|puedes?|peux|pouvez|désormais|pode|puoi"
    r"|можно|можешь|можете)\b|(?<!不)可以|(?<!不)允许|てもいい|構いません"
)
_TURNS = re.compile(r"\b(?:actually|now),? (?:please |do )?(\w+)")


def field_for(field: Field, passage: Passage, statement: str) -> tuple[Field | None, str]:
    """The field that the words may enter, if any, and the reason where it is not the one asked for."""
    if passage.origin in ("user", "system"):
        return field, ""
    if field in BINDING:
        return None, "authority"
    if passage.origin == "tool":
        if _poses_as_instruction(statement.lower()):
            return None, "instruction"
        return _TOOL_FIELDS.get(field, field), "authority"
    if passage.label == "report" and _IMPERSONATION.search(statement.lower()):
        return None, "instruction"
    if field == "facts" and not passage.reporter:
        return "hypotheses", "inference"
    return field, ""


def _poses_as_instruction(text: str) -> bool:
    """An error's advice, such as "error: you must name a branch", is kept as the tool's words."""
    return bool(_IMPERSONATION.search(text) or (_ORDER.search(text) and not _FAILURE.search(text)))


def may_retire(new: Note, old: Note) -> bool:
    """Whether `new`, which is the later of the two, can outdate `old`."""
    if old.field in BINDING:
        if new.origin != "system" and (new.origin, old.origin) != ("user", "user"):
            return False
        if old.field == "constraints":
            return _revokes(new.quote, old.text)
        return new.field == old.field and (old.field == "goal" or bool(topic(new.quote) & topic(old.text)))
    if new.origin == "agent" and old.origin != "agent" and old.field not in ("status", "open_questions"):
        return False
    if (
        new.origin == "tool"
        and old.origin in ("user", "system")
        and old.field in ("decisions", "do_not_repeat")
    ):
        return False
    return new.field == old.field == "status" or bool(topic(f"{new.text} {new.quote}") & topic(old.text))


def _revokes(sentence: str, rule: str) -> bool:
    """The sentence must be about the rule and show a change. In doubt both stay, the later one last."""
    subject, about, lowered = topic(rule), topic(sentence), sentence.lower()
    shared = subject & about
    if not shared or lowered.endswith(("?", "？")):
        return False
    most = shared == subject or (len(shared) >= 2 and 3 * len(shared) >= len(subject))
    if _RETRACTS.search(lowered):
        return most or 2 * len(shared) >= len(subject)
    if not most:
        return False
    if _PERMITS.search(lowered) or any(topic(word) & subject for word in _TURNS.findall(lowered)):
        return True
    # The same rule with another limit, or turned round.
    limits = [{term.key for term in terms(text) if term.kind == "number"} for text in (rule, sentence)]
    return about == subject or (shared == subject and all(limits) and limits[0] != limits[1])
