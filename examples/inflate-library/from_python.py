"""Inflates standard input with the shared library that the first argument names."""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_int64, c_size_t, c_uint8

OK, ERROR = 0, 1
NO_ROOM = 4


def inflate(library: ctypes.CDLL, stream: bytes) -> bytes:
    call = library.deflate_inflate
    call.argtypes = [c_char_p, c_size_t, c_char_p, c_size_t, POINTER(c_int64), POINTER(c_uint8)]
    library.deflate_last_error.restype = c_char_p
    made, error, room = c_int64(), c_uint8(), 4096
    while True:
        output = ctypes.create_string_buffer(room)
        status = call(stream, len(stream), output, room, byref(made), byref(error))
        if status == OK:
            return output.raw[: made.value]
        if status != ERROR or error.value != NO_ROOM:
            sys.exit(library.deflate_last_error().decode())
        room *= 4


if __name__ == "__main__":
    sys.stdout.buffer.write(inflate(ctypes.CDLL(sys.argv[1]), sys.stdin.buffer.read()))
