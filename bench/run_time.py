"""Checked Tine at `--release` beside the same algorithm in unchecked C at `clang -O2`."""

from measure import (
    PROGRAMS,
    Bench,
    Contender,
    median_seconds,
    milliseconds,
    print_header,
    print_row,
    require_same_output,
    run,
    tool,
)


def measure(bench: Bench) -> None:
    clang = tool("clang-22", "clang-22")
    print_header("program", "Tine", "C", "ratio")
    for source in sorted(PROGRAMS.glob("*.c")):
        if not bench.wants(source.stem):
            continue
        ours, theirs = bench.scratch / f"{source.stem}-tine", bench.scratch / f"{source.stem}-c"
        run([bench.tine, "build", "--release", source.with_suffix(".tine"), "-o", ours])
        run([clang, "-O2", source, "-o", theirs])
        require_same_output([ours, theirs])
        tine, c = median_seconds([Contender([ours]), Contender([theirs])], bench.rounds)
        print_row(source.stem, milliseconds(tine), milliseconds(c), f"{tine / c:.2f}")
