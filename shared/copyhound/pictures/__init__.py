"""Bytes to pixels, as a viewer would show them."""

from copyhound.pictures.decoding import decode
from copyhound.pictures.encoding import encode_jpeg
from copyhound.pictures.limits import MOST_BYTES
from copyhound.pictures.picture import Picture

__all__ = ["MOST_BYTES", "Picture", "decode", "encode_jpeg"]
