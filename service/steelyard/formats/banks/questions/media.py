"""Conversion of question HTML to self-contained HTML: images inlined, audio extracted."""

import base64
import html
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field

import nh3

from steelyard.errors import TooLarge
from steelyard.formats.banks.bank_file import Unsupported
from steelyard.formats.html_sanitizer import (
    ATTRIBUTES,
    HIDDEN_TAGS,
    NORMALIZED_TAG,
    TAGS,
    VOID_TAGS,
    check_tag_count,
)
from steelyard.formats.tables.table_reader import truncate_text

FileResolver = Callable[[str], bytes | None]
"""Returns the content of an attached file, given its reference in the question's HTML."""

MAX_FILE_BYTES = 5 * 2**20
MAX_TOTAL_BYTES = 128 * 2**20
_MEDIA_TYPES = {
    **{f".{kind}": f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "avif", "bmp")},
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
    ".mp3": "audio/mpeg",
    ".m4a": "audio/mp4",
    **{f".{kind}": f"audio/{kind}" for kind in ("ogg", "wav", "aac", "flac")},
    ".oga": "audio/ogg",
    ".opus": "audio/ogg",
}
_UNSUPPORTED_TAGS = {
    "video": "a video",
    "iframe": "an embedded page",
    "svg": "an inline SVG drawing",
}
_SOURCE_ATTRIBUTES = {
    "img": "src",
    "audio": "src",
    "source": "src",
    "embed": "src",
    "object": "data",
}
_NEEDS_REWRITE = re.compile(
    r"<(?:img|audio|source|embed|object|video|iframe|svg|a)\b"
    r"|hidden|display\s*:|font-(?:weight|style)|text-decoration",
    re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r' ([^\s=>]+)="([^"]*)"')
# Styles are dropped, but "the underlined word" must still be underlined.
_EMPHASIS = {
    "u": re.compile(r"text-decoration[a-z-]{0,6} ?:[^;]{0,40}underline"),
    "s": re.compile(r"text-decoration[a-z-]{0,6} ?:[^;]{0,40}line-through"),
    "b": re.compile(r"font-weight ?: ?(?:bold|[6-9]00)"),
    "i": re.compile(r"font-style ?: ?italic"),
}
_STYLED_TAGS = ("span", "p", "div", "td", "li", "em", "strong")
_HIDDEN = re.compile(r"display ?: ?none|visibility ?: ?hidden")
_AUDIO_LINK = re.compile(r"\.(?:mp3|m4a|og[ag]|opus|wav|aac|flac)(?:\?|$)", re.IGNORECASE)
# The item schema sanitizes the HTML. This parse only normalizes the tags.
_NORMALIZER = nh3.Cleaner(
    tags={*TAGS, *_UNSUPPORTED_TAGS, *_SOURCE_ATTRIBUTES, "a"},
    clean_content_tags=HIDDEN_TAGS,
    attributes={
        **ATTRIBUTES,
        "*": {*ATTRIBUTES["*"], "style", "hidden", "src", "data", "href", "width", "height"},
    },
    url_schemes={"data", "http", "https", "ftp", "file", "blob"},
    link_rel=None,
)


@dataclass
class _OpenElement:
    """An unclosed element. If `is_hidden`, its content is omitted."""

    end_tags: str
    is_hidden: bool
    needs_source: bool = False


@dataclass
class MediaInliner:
    """Inlines one bank file's media. Counts inlined bytes, because images can be reused."""

    inlined_bytes: int = 0
    audio_uris: list[str] = field(default_factory=list)
    """Data URIs of the audio found since the caller last cleared the list."""
    link_count: int = 0

    def inline_media(self, markup: str, resolve_file: FileResolver) -> str:
        if not _NEEDS_REWRITE.search(markup):
            return markup
        check_tag_count(markup)
        normalized = _NORMALIZER.clean(markup)
        parts, position = [], 0
        stack = [_OpenElement("", is_hidden=False)]
        for tag in NORMALIZED_TAG.finditer(normalized):
            parts.append("" if stack[-1].is_hidden else normalized[position : tag.start()])
            position = tag.end()
            if tag[1]:
                parts.append(stack.pop().end_tags if len(stack) > 1 else "")
                continue
            start_tags, element = self._enter_element(tag, stack[-1], resolve_file)
            parts.append(start_tags)
            if tag[2] not in VOID_TAGS:
                stack.append(element)
        return "".join([*parts, normalized[position:]])

    def _enter_element(
        self, tag: re.Match[str], parent: _OpenElement, resolve_file: FileResolver
    ) -> tuple[str, _OpenElement]:
        name = tag[2]
        attributes = {key: html.unescape(value) for key, value in _ATTRIBUTE.findall(tag[3])}
        style = " ".join(attributes.get("style", "").lower().split())
        # An audio element may list several encodings; use the first.
        if name == "source" and parent.needs_source:
            parent.needs_source = False
            self._rewrite_start_tag(tag[0], name, attributes, resolve_file)
        if parent.is_hidden or name == "source" or "hidden" in attributes or _HIDDEN.search(style):
            return "", _OpenElement("", is_hidden=True)
        start_tags, end_tags = (
            self._rewrite_start_tag(tag[0], name, attributes, resolve_file),
            f"</{name}>",
        )
        for emphasis, rule in _EMPHASIS.items():
            if name in _STYLED_TAGS and rule.search(style):
                start_tags, end_tags = f"{start_tags}<{emphasis}>", f"</{emphasis}>{end_tags}"
        needs_source = name == "audio" and "src" not in attributes
        return start_tags, _OpenElement(end_tags, name in ("audio", "object"), needs_source)

    def _rewrite_start_tag(
        self, tag: str, name: str, attributes: dict[str, str], resolve_file: FileResolver
    ) -> str:
        if name in _UNSUPPORTED_TAGS:
            raise Unsupported(
                f"The question contains {_UNSUPPORTED_TAGS[name]}, which is not supported."
            )
        reference = attributes.get(_SOURCE_ATTRIBUTES.get(name, "href"), "").strip()
        if name == "a" and reference and not _AUDIO_LINK.search(reference):
            self.link_count += 1
        elif name == "img" or (reference and (name == "a" or name in _SOURCE_ATTRIBUTES)):
            source = self._build_data_uri(reference, resolve_file)
            if source.startswith("data:audio/"):
                self.audio_uris.append(source)
                return ""
            kept_attributes = {
                key: attributes[key] for key in ("alt", "width", "height") if key in attributes
            }
            attribute_text = "".join(
                f' {key}="{html.escape(value)}"' for key, value in kept_attributes.items()
            )
            return f'<img src="{html.escape(source)}"{attribute_text}>'
        return tag

    def _build_data_uri(self, reference: str, resolve_file: FileResolver) -> str:
        short_reference = truncate_text(reference, 100)
        if reference.startswith("data:"):
            if reference[5:].partition(";base64,")[0] not in _MEDIA_TYPES.values():
                raise Unsupported("A data URI has an unsupported image or audio type.")
            return reference
        if re.match(r"(?:https?:|ftp:)?//", reference, re.IGNORECASE):
            raise Unsupported(
                f"The URL {short_reference} is remote, and remote files are not fetched."
            )
        if (content := resolve_file(reference)) is None:
            raise Unsupported(f"The referenced file {short_reference!r} is missing.")
        media_type = _MEDIA_TYPES.get(posixpath.splitext(reference.partition("?")[0])[1].lower())
        if media_type is None:
            raise Unsupported(
                f"The file {short_reference!r} is not a supported image or audio type."
            )
        if len(content) > MAX_FILE_BYTES:
            raise Unsupported(
                f"The file {short_reference!r} is larger than {MAX_FILE_BYTES // 2**20} MiB."
            )
        self.inlined_bytes += len(content)
        if self.inlined_bytes > MAX_TOTAL_BYTES:
            raise TooLarge(
                f"The total size of images and audio exceeds {MAX_TOTAL_BYTES // 2**20} MiB."
            )
        return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
