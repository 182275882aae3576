"""Building hello, each time in a fresh process and with a greeting that no cache has seen."""

import shutil
import uuid
from collections.abc import Callable
from pathlib import Path

from measure import Bench, Contender, median_seconds, milliseconds, print_header, print_row, tool

HELLO = {
    "tine": 'fn main() ! log = log("GREETING")\n',
    "go": 'package main\n\nimport "fmt"\n\nfunc main() { fmt.Println("GREETING") }\n',
    "c": '#include <stdio.h>\n\nint main(void) { return puts("GREETING") < 0; }\n',
}


def editor(source: Path, cache_to_empty: Path | None = None) -> Callable[[], None]:
    def edit() -> None:
        source.write_text(HELLO[source.suffix[1:]].replace("GREETING", f"Hello, {uuid.uuid4()}"))
        if cache_to_empty:
            shutil.rmtree(cache_to_empty, ignore_errors=True)

    return edit


def measure(bench: Bench) -> None:
    tine, go, c = (bench.scratch / f"hello.{language}" for language in HELLO)
    output = ["-o", str(bench.scratch / "hello")]
    warm, cold = bench.scratch / "warm-cache", bench.scratch / "cold-cache"
    build = [str(bench.tine), "build", str(tine), *output]
    contenders = [
        Contender([tool("go", "golang-go"), "build", *output, go], editor(go)),
        Contender([tool("clang-22", "clang-22"), c, *output], editor(c)),
        Contender(build, editor(tine), {"TINE_CACHE": str(warm)}),
        Contender(build, editor(tine, cold), {"TINE_CACHE": str(cold)}),
    ]
    median_seconds(contenders, rounds=1)  # Fills Go's cache of its standard library.
    go_time, clang_time, *tine_times = median_seconds(contenders, bench.rounds)
    print_header("building hello", "Tine", "`go build`", "ratio", "`clang -O0`", "ratio")
    for case, time in zip(["after an edit", "with Tine's cache empty"], tine_times, strict=True):
        peers = [(milliseconds(peer), f"{time / peer:.2f}") for peer in (go_time, clang_time)]
        print_row(case, milliseconds(time), *peers[0], *peers[1])
