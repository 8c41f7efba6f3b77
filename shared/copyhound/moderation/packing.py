"""The stored form of an upload's record. There is one for every upload, so its size sets the store's."""

import base64
import zlib

_MARK = "1:"
_WINDOW_BITS = -12
# Stored records cannot be read without these very bytes. Other words need another mark.
_COMMON_WORDS = (
    b'"version_id":"","metadata":{"pairs":{"finding":{"reference_id":"","score":0.,"reference_sha256":"'
    b'"verdict":"unreadable","reason":"violation","matches":[{"upload_region":{"corners":[[0.,"coverage":'
    b'{"upload":{"upload_id":"","bucket":"uploads","key":".jpg","uploader":"","uploaded_at":"'
    b'Z","received_at":"Z"},"sha256":"","model_version":"","sequence":,"checked_at":"'
    b'Z","verdict":{"verdict":"clear"},"revisions":[{"revision":1,"cause":"upload","verdict":"clear",'
    b'"issued_at":"Z"}],"past_key":"00000000","kept_until":"'
)


def pack(text: str) -> str:
    packer = zlib.compressobj(wbits=_WINDOW_BITS, memLevel=4, zdict=_COMMON_WORDS)
    return _MARK + base64.b64encode(packer.compress(text.encode()) + packer.flush()).decode()


def unpack(stored: str) -> str:
    """A record without the mark is plain JSON."""
    if not stored.startswith(_MARK):
        return stored
    unpacker = zlib.decompressobj(_WINDOW_BITS, _COMMON_WORDS)
    return unpacker.decompress(base64.b64decode(stored.removeprefix(_MARK))).decode()
