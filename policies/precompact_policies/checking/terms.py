"""Reduces a sentence to terms, so that two wordings can be compared."""

import functools
import re
from typing import Literal, NamedTuple

from precompact_policies.checking import lexicon

Kind = Literal["word", "filler", "qualifier", "number", "identifier"]

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Scripts without spaces go a character at a time.
_LETTER = rf"[^\W{_UNSPACED}]"
_TOKEN = re.compile(
    rf"(?:(?<![\w)])-(?=\d))?{_LETTER}+(?:(?:[-./@+]|(?<=\d)[,:](?=\d)){_LETTER}+)*"
    rf"|[{_UNSPACED}$€£¥₹%≠✗✘❌]|\?(?!\w)|!=|(?<= )[<>](?==? ?\d)"
)
_NUMBER = re.compile(r"(-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)(?:st|nd|rd|th|(ms|s|[kmgt]b|kg|km))?", re.I)
_IDENTIFIER = re.compile(r"[\d@]|\w\w\.\w|\.\w\w|/.*/")
_PARTS = re.compile(r"[-_/.+]+|(?<=[a-z])(?=[A-Z])")
_CONTRACTED_NOT = re.compile(r"\b(?:(wo)|(ca)|(\w{2,6}))n['’]t\b", re.IGNORECASE)
_FLAG = re.compile(r"""["'](\w+)["']: ?(?:[Tt]rue|([Ff]alse))\b""")
_CLAUSE = re.compile(r"(?<=[a-z%])[,;] (?=\w)")
_ESCAPE = re.compile(r"\\[nrt]")
_MONTH = "|".join(f"{month[:3].title()}(?:{month[3:]})?" for month in lexicon.MONTHS)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_DATE = re.compile(rf"\b(?:({_MONTH})\.? {_DAY}|{_DAY} (?:of )?({_MONTH})),? (\d{{4}})\b")
_TIMESTAMP = re.compile(r"(?<=\d{4}-\d\d-\d\d)T(?=\d\d:)")
_SUFFIX = re.compile(r"(?<=\w\w)(?:ie[sd]|y)$|(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$|(?<=us)(?:ed|es|e)$")
_QUALIFIERS = {word: kind for kind, words in lexicon.QUALIFIERS.items() for word in words.split()}


class Term(NamedTuple):
    kind: Kind
    key: str  # Equal for words that stand for one another.
    written: str
    past: bool = False


def terms(text: str) -> list[Term]:
    text = _CONTRACTED_NOT.sub(_spell_not, _ESCAPE.sub(" ", text))
    text = _FLAG.sub(lambda flag: f"not {flag[1]}" if flag[2] else flag[1], text)
    text = _CLAUSE.sub(" and ", text).replace(" and and ", " and ")
    text = _TIMESTAMP.sub(" ", _DATE.sub(_iso_date, text)).replace("would like", "want")
    return [term for token in _TOKEN.findall(text) for term in _terms_of(token)]


def _spell_not(match: re.Match[str]) -> str:
    return f"{'will' if match[1] else match[3] or ''} not"


def _iso_date(match: re.Match[str]) -> str:
    name = (match[1] or match[4]).lower()
    month = next(number for number, month in enumerate(lexicon.MONTHS, 1) if month.startswith(name))
    return f"{match[5]}-{month:02}-{int(match[2] or match[3]):02}"


@functools.lru_cache(maxsize=8_192)
def _terms_of(token: str) -> tuple[Term, ...]:
    if token in lexicon.SIGNS:
        return (Term("qualifier", lexicon.SIGNS[token], token),)
    if number := _NUMBER.fullmatch(token):
        digits = number[1].replace(",", "")
        value = Term("number", re.sub(r"\.00?$", "", digits), number[1])
        return (value, _word("sec" if number[2] == "s" else number[2])) if number[2] else (value,)
    if _IDENTIFIER.search(token):
        return (Term("identifier", token, token),)
    return tuple(_word(part) for part in _PARTS.split(token) if part)


def _word(written: str) -> Term:
    word = written.casefold()
    if word in _QUALIFIERS and written != "May":
        return Term("qualifier", _QUALIFIERS[word], written)
    if word in lexicon.NUMBERS:
        return Term("number", lexicon.NUMBERS[word], written)
    if word in lexicon.FILLER and not (len(word) == 1 and written.isupper() and word not in "ai"):
        return Term("filler", word, written)
    stem = _stem(word)
    return Term("word", _SYNONYMS.get(stem, stem), written, word.endswith("ed") or word in _IRREGULAR)


def _stem(word: str) -> str:
    stem = _SUFFIX.sub("", word, count=1)
    return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] else stem


_GROUPS = [line.split() for line in lexicon.SYNONYMS.strip().splitlines()]
_SYNONYMS = {_stem(word.lstrip("*")): group[0] for group in _GROUPS for word in group}
_IRREGULAR = frozenset(word[1:] for group in _GROUPS for word in group if word.startswith("*"))


def topic(text: str) -> set[str]:
    """What a text is about."""
    return {term.key for term in terms(text) if term.kind in ("word", "identifier")}


def code_names(text: str) -> list[str]:
    """Names such as `send_email`, which `terms` takes apart."""
    return [token for token in _TOKEN.findall(text) if "_" in token]
