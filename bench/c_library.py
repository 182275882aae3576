"""Libraries from `tine export-c`, called from C: a small call, and inflate beside zlib."""

import random
import resource
import statistics
import zlib
from pathlib import Path

from measure import (
    PROGRAMS,
    ROOT,
    Bench,
    Command,
    print_header,
    print_row,
    require_same_output,
    run,
    tool,
)

SOURCES = PROGRAMS / "library"
CALLS = 100_000_000
INFLATED_SIZE = 4_000_000
INFLATIONS = 20


def measure(bench: Bench) -> None:
    if bench.wants("call"):
        measure_calls(bench)
    if bench.wants("inflate"):
        measure_inflate(bench)


def race(bench: Bench, source: str, flags: Command) -> list[float]:
    """The seconds that a program takes with Tine's library, and with C's."""
    programs = [bench.scratch / name for name in ("with-tine", "with-c")]
    for program, is_tine in zip(programs, (1, 0), strict=True):
        compile_c([SOURCES / source, f"-DTINE={is_tine}", "-I", bench.scratch, *flags], program)
    require_same_output(programs)
    rounds = [[processor_seconds(program) for program in programs] for _ in range(bench.rounds)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def processor_seconds(program: Path) -> float:
    """Unlike the clock's time, this holds up on a busy machine."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run([program])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compile_c(arguments: Command, output: Path) -> None:
    run([tool("clang-22", "clang-22"), "-O2", *arguments, "-o", output])


def measure_calls(bench: Bench) -> None:
    print_header("call", "library", "Tine", "C", "ratio")
    for kind, ending, ours, theirs in [
        ("static", "a", [], ["-c"]),
        ("shared", "so", ["--shared"], ["-shared"]),
    ]:
        small, plain = (bench.scratch / f"lib{name}.{ending}" for name in ("small", "plain"))
        run([bench.tine, "export-c", SOURCES / "small.tine", "-o", small, *ours])
        compile_c([SOURCES / "plain.c", "-fPIC", *theirs], plain)
        for is_method, name in enumerate(["a function", "a handle's `&mut` method"]):
            defines = [f"-DCALLS={CALLS}", f"-DMETHOD={is_method}"]
            tine, c = race(
                bench, "calls.c", [*defines, small, plain, f"-Wl,-rpath,{bench.scratch}"]
            )
            times = [f"{seconds / CALLS * 1e9:.2f} ns" for seconds in (tine, c)]
            print_row(name, kind, *times, f"{tine / c:.2f}")


def texts() -> dict[str, bytes]:
    chance = random.Random(1)
    letters = "eeeeettttaaaooooiiinnnssshhrrdlcumwfgypbvk"
    words = ["".join(chance.choices(letters, k=chance.randint(2, 10))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    prose = " ".join(chance.choices(words, weights, k=INFLATED_SIZE // 3))
    row = '{{"id": {}, "status": "active", "region": "north-west", "owner": "{}"}}\n'
    records = "".join(row.format(n, chance.choice(words[:50])) for n in range(INFLATED_SIZE // 50))
    return {"words": prose.encode()[:INFLATED_SIZE], "JSON rows": records.encode()[:INFLATED_SIZE]}


def measure_inflate(bench: Bench) -> None:
    library, stream = bench.scratch / "libdeflate.so", bench.scratch / "stream"
    source = ROOT / "examples" / "gunzip" / "inflate.tine"
    run([bench.tine, "export-c", source, "-o", library, "--shared"])
    print_header("inflate", "compressed to", "Tine", "zlib", "ratio of times")
    for name, text in texts().items():
        size = stream.write_bytes(zlib.compress(text, level=6, wbits=-15))
        defines = [f'-DSTREAM="{stream}"', f"-DSIZE={len(text)}", f"-DTIMES={INFLATIONS}"]
        tine, c = race(
            bench, "inflate.c", [*defines, library, "-lz", f"-Wl,-rpath,{bench.scratch}"]
        )
        rates = [f"{len(text) * INFLATIONS / seconds / 1e6:,.0f} MB/s" for seconds in (tine, c)]
        print_row(name, f"{size / len(text):.0%}", *rates, f"{tine / c:.2f}")
