"""Checked Tine beside the same algorithm in unchecked C at `clang -O2`.

A workload is a pair of files, NAME.tine and NAME.c, in bench/programs. It may have modules beside it.
"""

import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import chart
from measure import (
    PROGRAMS,
    ROOT,
    Bench,
    milliseconds,
    print_header,
    print_row,
    require_same_output,
    run,
    tool,
)

# The options of `tine build` for each tier.
TIERS = {
    "default": [],
    "release": ["--release"],
    "O3": ["--O3"],
    "lto-off": ["--release", "--lto", "off"],
    "lto-thin": ["--release", "--lto", "thin"],
    "lto-full": ["--release", "--lto", "full"],
    "pgo": ["--pgo", "--lto", "full"],
}


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_kib: int


def least_usage(meter: Path, programs: Sequence[Path], rounds: int) -> list[Usage]:
    """The programs take turns. Other work only ever adds time, so each one's least is kept."""
    turns = [[run([meter, program]).split() for program in programs] for _ in range(rounds)]
    return [
        Usage(min(float(seconds) for seconds, _ in runs), min(int(peak) for _, peak in runs))
        for runs in zip(*turns, strict=True)
    ]


def build(bench: Bench, clang: str, source: Path) -> list[Path]:
    """The C program, then the Tine program on each tier."""
    programs = [bench.scratch / f"{source.stem}-{name}" for name in ["c", *bench.tiers]]
    run([clang, "-O2", "-fno-math-errno", source, "-o", programs[0], "-lm"])
    for tier, program in zip(bench.tiers, programs[1:], strict=True):
        run([bench.tine, "build", *TIERS[tier], source.with_suffix(".tine"), "-o", program])
    return programs


def measure(bench: Bench) -> None:
    clang = tool("clang-22", "clang-22")
    workloads = sorted(PROGRAMS.glob("*.c"))
    sources = [source for source in workloads if bench.wants(source.stem)]
    # These show whether the figures hold for other programs, and run only when asked for.
    unseen = sorted((PROGRAMS / "unseen").glob("*.c"))
    sources += [source for source in unseen if {source.stem, "unseen"} & set(bench.only)]
    if not sources:
        print(f"no such workload: try {', '.join(s.stem for s in workloads)}", file=sys.stderr)
        return
    meter = bench.scratch / "usage"
    run([clang, "-O2", ROOT / "bench" / "usage.c", "-o", meter])
    labels = [" ".join(TIERS[tier]) or "default" for tier in bench.tiers]
    titles = [title for label in labels for title in (f"`{label}`", "ratio", "memory ratio")]
    print_header("program", "C", "C's memory", *titles)
    times: dict[str, list[float]] = {}
    peaks: dict[str, list[float]] = {}
    for source in sources:
        programs = build(bench, clang, source)
        require_same_output(programs)
        c, *tiers = least_usage(meter, programs, bench.rounds)
        name = source.stem
        times[name] = [tier.seconds / c.seconds for tier in tiers]
        peaks[name] = [tier.peak_kib / c.peak_kib for tier in tiers]
        cells = [milliseconds(c.seconds), f"{c.peak_kib / 1024:.1f} MiB"]
        for tier, time, peak in zip(tiers, times[name], peaks[name], strict=True):
            cells += [milliseconds(tier.seconds), f"{time:.2f}", f"{peak:.2f}"]
        print_row(name, *cells)
    mean_times, mean_peaks = (
        [statistics.geometric_mean(column) for column in zip(*table.values(), strict=True)]
        for table in (times, peaks)
    )
    means = zip(mean_times, mean_peaks, strict=True)
    cells = [cell for time, peak in means for cell in ("", f"{time:.2f}", f"{peak:.2f}")]
    print_row("geometric mean", "", "", *cells)
    if bench.chart:
        title = "Processor time, as a ratio to unchecked C at clang -O2 (less is faster)"
        bench.chart.write_text(chart.ratios(title, labels, {**times, "geometric mean": mean_times}))
