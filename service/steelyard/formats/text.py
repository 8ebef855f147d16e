"""Decompress, decode and normalize the text of a file."""

import gzip
import io
import unicodedata
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable

from bs4.dammit import UnicodeDammit

from steelyard.errors import InvalidInput, TooLarge

MAX_DECOMPRESSED_BYTES = 512 * 2**20
MAX_COMPRESSION_RATIO = 300
MAX_LINES = 5_000_000
_RATIO_EXEMPT_BYTES = 4 * 2**20
_PADDING = " \t\r\n\x00\N{NO-BREAK SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"


def check_compression_ratio(compressed_size: int, decompressed_size: int) -> None:
    if decompressed_size > max(_RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * compressed_size):
        raise TooLarge(
            f"The file decompresses to more than {MAX_COMPRESSION_RATIO} times its size of "
            f"{compressed_size:,} bytes. If it is a real table, send it as uncompressed CSV."
        )


def count_lines(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def decompress_gzip(data: bytes, limit: int = MAX_DECOMPRESSED_BYTES) -> bytes:
    """Decompress gzip `data` to at most `limit` bytes. Return other data unchanged."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    content = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as gzip_file:
            while block := gzip_file.read(2**20):
                content.write(block)
                if content.tell() > limit:
                    raise TooLarge(f"The file decompresses to more than {limit // 2**20} MiB.")
                check_compression_ratio(len(data), content.tell())
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInput(f"The gzip file is corrupt: {error}.") from error
    return content.getvalue()


def decode_text(data: bytes, encoding: str | None = None, notes: list[str] | None = None) -> str:
    """Decode as `encoding`; by default by the byte-order mark, else UTF-8, else Windows-1252.

    Almost any byte sequence is valid Windows-1252, so that fallback is reported in `notes`.
    """
    if encoding is not None:
        try:
            return data.decode(encoding).encode().decode("utf-8-sig")
        except (LookupError, ValueError) as error:
            raise InvalidInput(f"The file cannot be read as {encoding!r}: {error}.") from None
    if data in (b"", BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE):
        raise InvalidInput("The file is empty.")
    # Statistical detection misclassifies short files of valid UTF-8.
    result = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    is_supported = (result.original_encoding or "utf").startswith(("utf", "windows-1252"))
    if result.unicode_markup is None or result.contains_replacement_characters or not is_supported:
        raise InvalidInput(
            "The file is not text in UTF-8, UTF-16 or Windows-1252. "
            "Save it as UTF-8, or specify its encoding with the option `encoding`."
        )
    if notes is not None and result.original_encoding == "windows-1252" and not data.isascii():
        notes.append(
            "The file is not UTF-8, so it is read as Windows-1252. If characters are incorrect, "
            "save it as UTF-8, or specify its encoding with the option `encoding`."
        )
    return result.unicode_markup


def split_lines(text: str) -> list[str]:
    """Split at CR and LF only; `str.splitlines` also splits at form feeds and other separators."""
    if count_lines(text) > MAX_LINES:
        raise TooLarge(f"The file has more than {MAX_LINES:,} lines.")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def normalize_text(text: str) -> str:
    """Strip padding, replace no-break spaces with spaces, and normalize to NFC."""
    text = text.strip(_PADDING)
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def find_similar_labels(labels: Iterable[str]) -> list[str]:
    """List label pairs such as `'Algebra' and 'algebra.'`, which are probable duplicates."""
    first_labels: dict[str, str] = {}
    pairs = []
    for label in labels:
        first = first_labels.setdefault(
            unicodedata.normalize("NFKC", label).casefold().rstrip("."), label
        )
        if first != label:
            pairs.append(f"{first!r} and {label!r}")
    return pairs
