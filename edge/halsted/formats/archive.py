"""Zip files from anywhere. Members are only ever held in memory, so their names cannot lead to a path."""

import io
import zipfile
import zlib

from halsted.errors import InputError

MAX_MEMBERS = 2000
_DIRECTORY_ENTRY = b"PK\x01\x02"


def unzip(packed: bytes, max_bytes: int, kind: str) -> dict[str, bytes]:
    """An error's message is a clause about "it"."""
    if packed.count(_DIRECTORY_ENTRY) > MAX_MEMBERS:  # before zipfile makes an object of each
        raise InputError(f"it has more than the limit of {MAX_MEMBERS:,} members")
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > max_bytes:
                raise InputError(f"it unpacks to more than {max_bytes / 1e6:.0f} MB, the limit")
            # Only with deflate does zipfile stop at the size asked for, whatever the member really holds.
            if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
                raise InputError("it is compressed by a method other than deflate")
            return {member.filename: archive.open(member).read(member.file_size) for member in members}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"it is damaged, has a password or is not a {kind} ({error!s:.100})") from None
