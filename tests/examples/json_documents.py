"""Prints a seeded JSON document, with every kind of value, escape and number."""

import json
import math
import random
import struct

generator = random.Random(7)


def text() -> str:
    ranges = [(0, 0x7F), (0x20, 0x7E), (0x80, 0xD7FF), (0xE000, 0x10FFFF)]
    return "".join(
        chr(generator.randint(*generator.choice(ranges))) for _ in range(generator.randrange(6))
    )


def real() -> float:
    number: float = struct.unpack("d", generator.randbytes(8))[0]
    if math.isfinite(number) and generator.random() < 0.5:
        return number
    return round(generator.uniform(-10, 10), generator.randrange(17)) * 10.0 ** generator.randint(
        -6, 17
    )


def value(depth: int) -> object:
    match generator.randrange(6 if depth < 6 else 4):
        case 0:
            return generator.choice([None, True, False])
        case 1:
            return generator.getrandbits(generator.randrange(80)) * generator.choice([1, -1])
        case 2:
            return real()
        case 3:
            return text()
        case 4:
            return [value(depth + 1) for _ in range(generator.randrange(6))]
        case _:
            return {text(): value(depth + 1) for _ in range(generator.randrange(6))}


print(json.dumps([value(0) for _ in range(2000)]))
