#!/usr/bin/env python3
"""Derives the constants of the maths library and of float printing, in exact arithmetic.

Writes std/math/constants.tine and std/float/powers.tine. With --check it only compares them.
"""

import math
import struct
import sys
import textwrap
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

STD = Path(__file__).resolve().parent.parent / "std"
HEADER = "// Written by scripts/derive_float_constants.py.\n"
PRECISIONS = (24, 53)
WORKING_BITS = 1400


def arctangent_of_reciprocal(n: int, hyperbolic: bool = False) -> Fraction:
    total, power, divisor = 0, (1 << WORKING_BITS) // n, 1
    while power:
        total += (1 if hyperbolic or divisor % 4 == 1 else -1) * (power // divisor)
        power //= n * n
        divisor += 2
    return Fraction(total, 1 << WORKING_BITS)


PI = 16 * arctangent_of_reciprocal(5) - 4 * arctangent_of_reciprocal(239)
LN_2 = 2 * arctangent_of_reciprocal(3, hyperbolic=True)
LN_10 = 3 * LN_2 + 2 * arctangent_of_reciprocal(9, hyperbolic=True)


def floor_log2(x: Fraction) -> int:
    guess = x.numerator.bit_length() - x.denominator.bit_length()
    return guess if Fraction(2) ** guess <= x else guess - 1


def rounded(x: Fraction, bits: int) -> Fraction:
    unit = Fraction(2) ** (floor_log2(abs(x)) + 1 - bits)
    return round(x / unit) * unit


def literal(x: Fraction, precision: int) -> str:
    value = float(rounded(x, precision))
    text = repr(value if precision == 53 else float(f"{value:.8e}"))
    return text.replace("e-0", "e-")


def pieces(name: str, doc: str, x: Fraction, widths: Callable[[int], list[int]]) -> str:
    """`x` as a sum of floats, of which each has at most the given number of bits."""
    columns = []
    for precision in PRECISIONS:
        rest, column = x, []
        for width in widths(precision):
            column.append(literal(rounded(rest, width), precision))
            rest -= rounded(rest, width)
        columns.append(column)
    suffixes = [[""], ["_high", "_low"], ["_high", "_middle", "_low"]][len(columns[0]) - 1]
    functions = (
        f"@inline\nfn {name}{suffix}[T: Float]() -> T = by_width[T]({narrow}, {wide})\n"
        for suffix, narrow, wide in zip(suffixes, *columns, strict=True)
    )
    return (f"/// {doc}\n" if doc else "") + "\n".join(functions)


def interpolate(
    term: Callable[[int], Fraction], low: float, high: float, degree: int
) -> list[Fraction]:
    """The polynomial through a power series' values at Chebyshev nodes, which is close to the best."""
    angles = (math.pi * (2 * i + 1) / (2 * degree + 2) for i in range(degree + 1))
    nodes = [Fraction(f"{(low + high) / 2 + (high - low) / 2 * math.cos(a):.6f}") for a in angles]
    differences = [sum((term(n) * x**n for n in range(40)), Fraction(0)) for x in nodes]
    for order in range(1, degree + 1):
        for i in range(degree, order - 1, -1):
            differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order])
    coefficients: list[Fraction] = []
    for node, difference in reversed(list(zip(nodes, differences, strict=True))):
        shifted = zip([difference, *coefficients], [*coefficients, Fraction(0)], strict=True)
        coefficients = [a - node * b for a, b in shifted]
    return coefficients


def nested(terms: list[str], variable: str, per_line: int) -> str:
    join = f" + {variable} * ("
    lines = [join.join(terms[i : i + per_line]) for i in range(0, len(terms), per_line)]
    stairs = [f"{'  ' * (at + 2)}{line}" for at, line in enumerate(lines)]
    return f"{join}\n".join(stairs).lstrip() + ")" * (len(terms) - 1)


def in_turn(terms: list[str]) -> str:
    return nested(terms, "x", 3)


def in_pairs(terms: list[str]) -> str:
    """Half as many steps wait for one another."""
    return nested([" + x * ".join(terms[i : i + 2]) for i in range(0, len(terms), 2)], "x * x", 1)


def polynomial(
    name: str,
    doc: str,
    term: Callable[[int], Fraction],
    span: tuple[float, float],
    degrees: tuple[int, int],
    form: Callable[[list[str]], str] = in_turn,
) -> str:
    forms = [
        form([literal(c, precision) for c in interpolate(term, *span, degree)])
        for precision, degree in zip(PRECISIONS, degrees, strict=True)
    ]
    return (
        f"/// {doc}, for `x` from {span[0]} to {span[1]}.\n@inline\nfn {name}[T: Float](x: T) -> T\n= do\n"
        f"  if intrinsic.same_type[T, F32]() then\n    {forms[0]}\n  else\n    {forms[1]}\n"
    )


def table(name: str, doc: str, words: list[int], width: int = 64) -> str:
    rows = textwrap.fill(
        " ".join(f"0x{word:0{width // 4}X}," for word in words),
        100,
        initial_indent="  ",
        subsequent_indent="  ",
    )
    return f"/// {doc}\nconst {name}: [U{width}; {len(words)}] = [\n{rows}\n]\n"


def logarithms() -> str:
    """For each `n / 64` from 45 to 91: its reciprocal to 11 bits, and minus the logarithm of that."""
    tables = []
    for width, code, exact_bits in ((32, "f", 16), (64, "d", 42)):
        numbers = []
        for n in range(45, 92):
            reciprocal = Fraction(round(Fraction(64 * 1024, n)), 1024)
            s = (1 - reciprocal) / (1 + reciprocal)
            logarithm = 2 * sum((s**k / k for k in range(1, 60, 2)), Fraction(0))
            high = Fraction(round(logarithm * 2**exact_bits), 2**exact_bits)
            numbers += [reciprocal, high, logarithm - high]
        words = [int.from_bytes(struct.pack(f">{code}", float(x)), "big") for x in numbers]
        doc = f"The bits of three `F{width}`s for each `n` in `45..=91`: about `64 / n`, and two pieces of\n"
        doc += "/// minus its logarithm. The first piece plus a multiple of `ln_2_high` is exact."
        tables.append(table(f"LOGARITHMS_{width}", doc, words, width))
    return "\n".join(tables)


def maths() -> str:
    def over_factorial(sign: int, n: int) -> Fraction:
        return Fraction(sign, math.factorial(n))

    def pair(precision: int) -> list[int]:
        return [precision, precision]

    two_over_pi = [int(2 / PI * 2 ** (64 * i)) % 2**64 for i in range(20)]
    return "\n".join(
        [
            HEADER + "\nuse std.float.parts.{by_width}\nuse std.intrinsic\n",
            pieces(
                "ln_2",
                "The high piece times any exponent is exact.",
                LN_2,
                lambda p: [p - (8 if p == 24 else 11), p],
            ),
            pieces("log2_e", "", 1 / LN_2, pair),
            pieces("log10_e", "", 1 / LN_10, pair),
            pieces("third", "", Fraction(1, 3), pair),
            pieces("quarter_pi", "The high piece times 3 is exact.", PI / 4, lambda p: [p - 2, p]),
            pieces(
                "half_pi",
                "The first two pieces times a whole number below 2^12, or 2^26 for `F64`, are exact.",
                PI / 2,
                lambda p: [p - p // 2, p - p // 2, p],
            ),
            f"/// Times 2^64.\nconst QUARTER_PI: U64 = 0x{round(PI / 4 * 2**64):016X}\n",
            table(
                "TWO_OVER_PI",
                "The word before the binary point, then as many as the largest `F64` needs.",
                two_over_pi,
            ),
            logarithms(),
            polynomial(
                "exp_tail",
                "`(exp(x) - 1 - x) / x^2`",
                lambda n: over_factorial(1, n + 2),
                (-0.35, 0.35),
                (5, 10),
                in_pairs,
            ),
            polynomial(
                "ln_tail",
                "`(ln(1 + x) - x + x^2 / 2) / x^3`",
                lambda n: Fraction((-1) ** n, n + 3),
                (-0.012, 0.012),
                (3, 7),
                in_pairs,
            ),
            polynomial(
                "sin_tail",
                "`(sin(r) - r + r^3 / 6) / r^5` with `x = r^2`",
                lambda n: over_factorial((-1) ** n, 2 * n + 5),
                (0, 0.62),
                (2, 5),
            ),
            polynomial(
                "cos_tail",
                "`(cos(r) - 1 + r^2 / 2) / r^4` with `x = r^2`",
                lambda n: over_factorial((-1) ** n, 2 * n + 4),
                (0, 0.62),
                (2, 5),
            ),
            polynomial(
                "atan_tail",
                "`(atan(t) - t) / t^3` with `x = t^2`",
                lambda n: Fraction(-((-1) ** n), 2 * n + 3),
                (0, 0.172),
                (5, 11),
            ),
        ]
    )


def powers() -> str:
    # The integer estimates of logarithms in std/float/decimal_scale.tine and shortest.tine.
    for k in range(-351, 325):
        assert (k * 217706) >> 16 == floor_log2(Fraction(10) ** k)
    for q in range(-1074, 972):
        for bias, factor in ((0, Fraction(1)), (131008, Fraction(3, 4))):
            unit = Fraction(10) ** ((q * 315653 - bias) >> 20)
            assert unit <= factor * Fraction(2) ** q < 10 * unit
    tens = [Fraction(10) ** k for k in range(-351, 325, 27)]
    significands = [int(ten * Fraction(2) ** (127 - floor_log2(ten))) for ten in tens]
    return "\n".join(
        [
            HEADER,
            table(
                "TENS_HIGH",
                "The first 64 bits of every 27th power of ten, from 10^-351.",
                [s >> 64 for s in significands],
            ),
            table("TENS_LOW", "The next 64, rounded down.", [s % 2**64 for s in significands]),
            table("FIVES", "The powers of five that fill the gaps.", [5**n for n in range(27)]),
        ]
    )


def main() -> None:
    for path, text in (
        (STD / "math/constants.tine", maths()),
        (STD / "float/powers.tine", powers()),
    ):
        if "--check" not in sys.argv:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is out of date")


if __name__ == "__main__":
    main()
