"""Keeps credentials out of derived text. They are known by their form or by their name, never by
looking random: commit hashes and ids look random too."""

import functools
import re
from collections.abc import Iterator

REDACTED = "[redacted]"

# Every pattern starts with a literal, which the regex engine finds at the speed of a plain search.
_BY_FORM = [
    re.compile(rf"{prefix}(?:(?<![A-Za-z0-9]{prefix})|(?<=\\[nrt]{prefix})){rest}")
    for prefix, rest in {
        "sk": r"(?:-(?=[\w-]{0,60}[\dA-Z])[\w-]{16,}|_(?:live|test)_\w{10,})",
        "rk_": r"(?:live|test)_\w{10,}",
        "whsec_": r"\w{16,}",
        "gh": r"[pousr]_\w{20,}",
        "github_pat_": r"\w{20,}",
        "glpat-": r"[\w-]{16,}",
        "xox": r"[a-z]-[\w-]{10,}",
        "hf_": r"[A-Za-z0-9]{30,}",
        "npm_": r"[A-Za-z0-9]{30,}",
        "pypi-": r"AgE[\w-]{30,}",
        "A": r"(?:[KS]IA[A-Z0-9]{16}|Iza[\w-]{30,})",
        r"ya29\.": r"[\w.-]{20,}",
        r"SG\.": r"[\w-]{16,}\.[\w-]{16,}",
        "eyJ": r"(?<![_-]eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    }.items()
] + [
    re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----(?s:.*?)(?:-----END [A-Z ]+-----|\Z)"),
    re.compile(r"hooks\.slack\.com/services/[\w/]+"),
]
_AFTER_A_LEAD = [
    re.compile(r"://[^\s:/@]{0,80}:([^\s/]{1,200})@"),
    re.compile(r"Bearer +((?=[\w.~+/-]{0,40}\d)[\w.~+/=-]{8,}|[\w.~+/=-]{20,})"),
    re.compile(r"Basic +((?=[A-Za-z]{0,40}[\d+/=])[A-Za-z0-9+/=]{12,})"),
    re.compile(r"curl [^\n]{0,200}?(?:-u|--user) +[\"']?[^\s:]{1,80}:([^\s\"']+)"),
]
_IN_OTHER_LANGUAGES = ("contraseña", "senha", "mot de passe", "пароль", "密码", "パスワード", "비밀번호")
_PASSWORDS = ("passw", "passphrase", "passcode", "pwd", "secret", *_IN_OTHER_LANGUAGES)
_KEYS = ("token", "key", "credential", "authorization", "cookie", "signature")
_NAMES = {name: re.compile(name) for name in _PASSWORDS + _KEYS}
_ASSIGNED = re.compile(
    r"""(?:ord|ort|d|s|[_-]?(?:access[_-]?)?key|[_-]?hash)?\\{0,4}["']?"""
    r"""(?P<link>[ \t]{0,4}(?:=>|[:=：])(?!=)[ \t]{0,4}| is:? |[是は]| +)"""
    r"""(?:\\{0,4}(?P<quote>["'`])(?P<quoted>[^\n]{1,2000}?)\\{0,4}(?P=quote)|(?P<bare>[^\s"'`,;&<>\\，。]+))""",
    re.IGNORECASE,
)
_SECRET_KEY = re.compile(
    r"(?:(?:api|access|private|secret|auth|signing|encryption|license|account|master)[_ -]?key"
    r"|(?<!page)(?<!page_)(?<!next)(?<!next_)(?<!tion)(?<!tion_)(?<!sync_)token"
    r"|credential|authorization|cookie|amz-signature)$"
)
_SECRET_FIELD = re.compile(rf"(?:{'|'.join(_PASSWORDS)})(?:ord|ort|d|s|_?hash)?$|^(?:pin|cvv|cvc|otp)$")
_CODE = re.compile(
    r"[A-Za-z_.]+[(\[].*|[$\[{(%*].*|[A-Za-z]*[_.][A-Za-z_.]+\W*|(?i:none|null|true|false|str\w*|passw\w+)\W*"
)
_VARIABLE = re.compile(r"[a-z]{2,}(?:[A-Z][a-z]{2,})+")


def redact(text: str) -> str:
    spans = sorted(_spans(text)) if len(text) >= 8 else []
    if not spans:
        return text
    kept, done = list[str](), 0
    for start, end in spans:
        if start >= done:
            kept += (text[done:start], REDACTED)
        done = max(done, end)
    return "".join(kept) + text[done:]


def is_credential(field: str, value: str) -> bool:
    """Whether a record's field holds one."""
    always, if_opaque = _secrecy(field[-60:].lower())
    return always or (if_opaque and _is_opaque(value))


@functools.lru_cache(maxsize=1 << 12)
def _secrecy(field: str) -> tuple[bool, bool]:
    return bool(_SECRET_FIELD.search(field)), bool(_SECRET_KEY.search(field))


def _is_opaque(value: str) -> bool:
    return len(value) >= 20 or (len(value) >= 8 and any(map(str.isdigit, value)))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _BY_FORM:
        if pattern.search(text):
            yield from (found.span() for found in pattern.finditer(text))
    for pattern in _AFTER_A_LEAD:
        if pattern.search(text):
            yield from (found.span(1) for found in pattern.finditer(text))
    lower = text.replace("İ", "i").lower()  # The one letter that grows in lower case.
    for name in filter(lower.__contains__, _NAMES):
        done = 0
        for found in _NAMES[name].finditer(lower):
            if found.end() > done and (given := _ASSIGNED.match(text, found.end())):
                done = given.end()
                if _gives_secret(lower[max(0, found.start() - 16) : found.end()], given):
                    yield given.span("quoted" if given["quote"] else "bare")


def _gives_secret(name: str, given: re.Match[str]) -> bool:
    value = given["quoted"] or given["bare"]
    if not given["quote"] and _CODE.fullmatch(value):
        return False
    if not name.endswith(_PASSWORDS):
        if not given["quote"] and given["link"] == " = " and _VARIABLE.fullmatch(value):
            return False
        return bool(_SECRET_KEY.search(name)) and _is_opaque(value) and " " not in value.partition(" ")[2]
    if name.endswith("pwd") and value.startswith("/"):
        return False
    if given["link"].strip() in ("", "is", "是", "は") and "--" not in name:  # "The password is wrong."
        return bool(given["quote"] and given["link"].strip()) or any(map(str.isdigit, value))
    return True
