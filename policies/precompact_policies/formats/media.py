"""What media and encrypted content cost. The prices err high; reported usage corrects them."""

import binascii
import re
from typing import Any

from precompact_policies.messages import Message

IMAGE_TOKENS = 1_600
IMAGE_TOKENS_BY_DETAIL = {"low": 300, "original": 6_400}
PAGE_TOKENS = 3_000
# What the provider fetches itself has no size that we could see.
REFERENCE_TOKENS = 3_000
BLANK_IMAGE = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR42mP4DwABAQEAHLCMmQAAAABJRU5ErkJggg=="
)

_BLANK_IMAGE_TOKENS = 100
_BYTES_PER_PAGE = 50_000
_BYTES_PER_TEXT_TOKEN = 3
_BYTES_PER_SOUND_TOKEN = 400
_CHARACTERS_PER_ENCRYPTED_TOKEN = 5
_LONGEST_NAME = 300
_KINDS = {
    **dict.fromkeys(("image", "image_url", "input_image", "computer_screenshot"), "image"),
    **dict.fromkeys(("audio", "audio_url", "input_audio"), "audio"),
    **dict.fromkeys(("video", "video_url", "input_video", "input_video_reference"), "video"),
    **dict.fromkeys(("file", "input_file", "document"), "file"),
}
_PAYLOADS = ("data", "base64", "file_data", "url", "image_url", "audio_url", "file_url")
_PDF_PAGE = re.compile(rb"/Type ?/Page\b")
# JSON text may write a slash with a backslash before it.
_DATA_URL = re.compile(r"data:[\w.+/\\;=-]{0,120};base64,(?=[\w+/\\]{200})(?:[\w+/=-]++|\\/)++", re.ASCII)


def media_kind(kind: str, part: Message) -> str:
    """ "image", "audio", "video" or "file", or nothing if the part is no media."""
    if kind in _KINDS:
        source = part.get("source")
        readable = isinstance(source, dict) and source.get("type") in ("text", "content")
        return "" if readable or isinstance(part.get("content"), str) else _KINDS[kind]
    mime = part.get("media_type") or part.get("mime_type") or part.get("mimeType")
    if isinstance(mime, str) and "data" in part and kind != "text":
        return _KINDS.get(mime.partition("/")[0], "file")
    return ""


def describe(media: str, part: Message) -> tuple[str, int]:
    """A short label, such as `[file report.pdf]`, and the price in tokens."""
    fields = _strings(part)
    payload = next((fields[key] for key in _PAYLOADS if key in fields), "")
    linked = "://" in payload[:12]
    name = fields.get("filename") or fields.get("title") or (payload if linked else fields.get("file_id", ""))
    label = f"[{media} {name}]" if 0 < len(name) <= _LONGEST_NAME else f"[{media}]"
    if payload == BLANK_IMAGE:
        return label, _BLANK_IMAGE_TOKENS
    if media == "image":
        return label, IMAGE_TOKENS_BY_DETAIL.get(fields.get("detail", ""), IMAGE_TOKENS)
    if linked or not payload:
        return label, REFERENCE_TOKENS
    if media == "file":
        return label, _file_tokens(payload)
    return label, _BLANK_IMAGE_TOKENS + len(payload) * 3 // 4 // _BYTES_PER_SOUND_TOKEN


def encrypted_tokens(payload: str) -> int:
    """Base64 holds three bytes in four characters, and a token is about four bytes."""
    return len(payload) // _CHARACTERS_PER_ENCRYPTED_TOKEN


def split_data_urls(text: str, stand_in: str) -> tuple[str, list[str]]:
    """The text with `stand_in` for each long base64 data URL, and those URLs."""
    if ";base64," not in text:
        return text, []
    return _DATA_URL.sub(stand_in, text), _DATA_URL.findall(text)


def _strings(part: Message) -> dict[str, str]:
    """Every format puts the payload in the part or one level down."""
    levels: list[Any] = [*part.values(), part]
    return {
        key: value
        for level in levels
        if isinstance(level, dict)
        for key, value in level.items()
        if isinstance(value, str)
    }


def _file_tokens(payload: str) -> int:
    header, _, encoded = payload.rpartition(",")
    size = len(encoded) * 3 // 4
    if header.startswith(("data:text/", "data:application/json")):
        return _BLANK_IMAGE_TOKENS + size // _BYTES_PER_TEXT_TOKEN
    try:
        pages = len(_PDF_PAGE.findall(binascii.a2b_base64(encoded)))
    except ValueError:
        pages = 0
    # A PDF may compress its list of pages, and other files have none.
    return PAGE_TOKENS * (pages or 1 + size // _BYTES_PER_PAGE)
