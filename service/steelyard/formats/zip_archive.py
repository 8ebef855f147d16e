"""Read ZIP archives in memory, with size limits. Nothing is written to disk."""

import io
import posixpath
import zipfile
import zlib
from urllib.parse import unquote

from steelyard.errors import InvalidInput, TooLarge
from steelyard.formats.text import check_compression_ratio

MAX_MEMBERS = 100_000
MAX_UNPACKED_BYTES = 256 * 2**20
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
    OverflowError,
)


def is_archive(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


class Archive:
    """All reads share one byte budget, so repeated references to a member cannot bypass it."""

    def __init__(self, data: bytes) -> None:
        # Count entry signatures first, because ZipFile builds an object for each directory entry.
        if data.count(b"PK\x01\x02") > MAX_MEMBERS:
            raise TooLarge(f"The archive contains more than {MAX_MEMBERS:,} files.")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _CORRUPTION_ERRORS as error:
            raise InvalidInput(f"The ZIP file is corrupt: {error}.") from error
        members = self._zip.infolist()
        self._remaining_bytes = MAX_UNPACKED_BYTES
        self._check_size(decompressed_size := sum(member.file_size for member in members))
        check_compression_ratio(len(data), decompressed_size)
        self.members = {
            posixpath.normpath(member.filename.replace("\\", "/")): member
            for member in members
            if not member.filename.endswith("/") and not member.filename.startswith("__MACOSX/")
        }

    def find(self, reference: str, base_member: str = "") -> str | None:
        """Resolve `reference`, relative to the member `base_member`, to a member name."""
        for candidate in (reference, unquote(reference.partition("?")[0])):
            path = posixpath.join(posixpath.dirname(base_member), candidate.replace("\\", "/"))
            if (path := posixpath.normpath(path)) in self.members:
                return path
        return None

    def read(self, name: str) -> bytes:
        member = self.members[name]
        if member.flag_bits & 1:
            raise InvalidInput(f"{name} is encrypted. Save the archive without a password.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InvalidInput(
                f"{name} has unsupported compression method {member.compress_type}. Use deflate."
            )
        self._check_size(member.file_size)
        self._remaining_bytes -= member.file_size
        try:
            with self._zip.open(member) as content:
                # Reading one extra byte triggers the CRC check, which detects an understated size.
                return content.read(member.file_size + 1)
        except _CORRUPTION_ERRORS as error:
            raise InvalidInput(f"{name} in the archive is corrupt: {error}.") from error

    def _check_size(self, size: int) -> None:
        if size > self._remaining_bytes:
            raise TooLarge(
                f"The archive decompresses to more than {MAX_UNPACKED_BYTES // 2**20} MiB."
            )
