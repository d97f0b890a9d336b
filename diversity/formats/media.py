"""Stands a short placeholder in for an image, a sound or a file."""

import base64
import hashlib
import re

from diversity.formats.values import Fields, first, word

PLACEHOLDER = re.compile(
    r"\[(?:image|audio|video|file)"
    r"(?:, [\d,]{1,20} bytes, sha256 [0-9a-f]{32}| at [^\s\]]{1,2000})\]"
)

_KIND_OF_TYPE = {
    **dict.fromkeys(["image", "image_url", "input_image", "image_generation_call"], "image"),
    **dict.fromkeys(["audio", "input_audio", "output_audio"], "audio"),
    **dict.fromkeys(["file", "input_file", "document", "blob", "uri"], "file"),
}
# Gemini's parts have no type, only one of these keys.
_UNTYPED = ("inlineData", "inline_data", "fileData", "file_data")
_HOLDERS = ("image_url", "input_audio", "source", "file", *_UNTYPED)
_BYTES = ("data", "file_data", "result", "content", "image", "audio")
_ADDRESSES = ("url", "image_url", "image.url", "file_url", "uri", "fileUri", "file_uri", "file_id")
_MEDIA_TYPES = ("mimeType", "mime_type", "media_type", "mediaType", "modality")
_DATA_URL = re.compile(r"data:[^,]{0,200};base64,")
_BASE64 = re.compile(r"[\w+/\r\n-]*+={0,2}\s*", re.ASCII)


def placeholder_of(part: Fields) -> str:
    """Return the placeholder for a content part, or nothing if the part holds no media."""
    kind = _KIND_OF_TYPE.get(word(part, "type"))
    if kind is None and not isinstance(first(part, *_UNTYPED), dict):
        return ""
    holder = next((part[key] for key in _HOLDERS if isinstance(part.get(key), dict)), part)
    family = word(holder, *_MEDIA_TYPES).partition("/")[0]
    kind = family if family in ("image", "audio", "video") else kind or "file"
    payload = word(holder, *_BYTES)
    source = payload or word(holder, *_ADDRESSES, "image.image.url")
    if not source:
        return ""
    if _DATA_URL.match(source):
        return placeholder(kind, source.partition(",")[2])
    if payload and not payload.startswith(("http://", "https://")):
        return placeholder(kind, payload)
    return f"[{kind} at {source}]"


def placeholder(kind: str, encoded: str) -> str:
    """Describe base64 data. The hash makes two placeholders equal only when the bytes are."""
    data = _decoded(encoded)
    return f"[{kind}, {len(data):,} bytes, sha256 {hashlib.sha256(data).hexdigest()[:32]}]"


def _decoded(encoded: str) -> bytes:
    digits = "".join(encoded.split()).rstrip("=")
    if len(digits) % 4 == 1 or not _BASE64.fullmatch(encoded):
        return encoded.encode(errors="replace")
    # This reads both alphabets. Google's SDK writes the one for URLs.
    return base64.urlsafe_b64decode(digits + "==")
