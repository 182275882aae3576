"""Kernels beside unchecked twins in GLSL and, where there is an NVIDIA GPU, in CUDA C."""

import ctypes
import shutil
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import PROGRAMS, ROOT, Bench, Command, print_header, print_row, run, tool

SOURCES = PROGRAMS / "gpu"


@dataclass(frozen=True)
class Case:
    """The sizes are a driver's on the CPU, and a real GPU's. Neither is a multiple of a group."""

    name: str
    software_size: int
    hardware_size: int
    has_floats: bool = True


CASES = [
    Case("saxpy", 2_000_001, 16_000_001),
    Case("reduce", 500_001, 16_000_001),
    Case("matmul", 150, 2_001),
    Case("blur", 500, 4_001, has_floats=False),
]


@dataclass(frozen=True)
class Twins:
    """A host, and what gives the file that it loads for a kernel."""

    language: str
    device: str
    host: Path
    compile: Callable[[str], Path]


def measure(bench: Bench) -> None:
    for source in [SOURCES / "launches.tine", *(ROOT / "examples" / "gpu").glob("*.tine")]:
        shutil.copy(source, bench.scratch)
    program = bench.scratch / "launches"
    run([bench.tine, "build", bench.scratch / "launches.tine", "--release", "-o", program])
    compare(bench, program, glsl_twins(bench.scratch))
    if has_nvidia_gpu():
        compare(bench, program, cuda_twins(bench.scratch))
    else:
        print("\nThere is no NVIDIA GPU, so CUDA C is left out.")


def glsl_twins(scratch: Path) -> Twins:
    host = scratch / "vulkan_host"
    run([tool("gcc", "gcc"), "-O2", SOURCES / "vulkan_host.c", "-lvulkan", "-o", host])

    def compile_twin(name: str) -> Path:
        output = scratch / f"{name}.spv"
        flags = ["--target-env", "vulkan1.2", f"-D{name}", "-o", str(output)]
        run([tool("glslangValidator", "glslang-tools"), *flags, SOURCES / "twins.comp"])
        return output

    return Twins("GLSL", "vulkan", host, compile_twin)


def has_nvidia_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def cuda_twins(scratch: Path) -> Twins:
    host, ptx = scratch / "cuda_host", scratch / "twins.ptx"
    wheels = ROOT.glob(".tools/python/lib/*/site-packages/nvidia/cuda_runtime/include")
    headers = [f"-I{folder}" for folder in [*wheels, "/usr/local/cuda/include"]]
    source = SOURCES / "cuda_host.c"
    run([tool("gcc", "gcc"), "-O2", *headers, source, "-l:libcuda.so.1", "-o", host])
    if shutil.which("nvcc"):
        compiler = ["nvcc", "--ptx", "-arch=sm_75"]
    else:
        alone = ["--cuda-device-only", "-nocudainc", "-nocudalib", "--cuda-gpu-arch=sm_75"]
        compiler = [tool("clang-22", "clang-22"), *alone, "--cuda-feature=+ptx78", "-S"]
    run([*compiler, "-O3", SOURCES / "twins.cu", "-o", ptx])
    return Twins("CUDA C", "cuda", host, lambda _: ptx)


def compare(bench: Bench, program: Path, twins: Twins) -> None:
    def ask(command: Command) -> list[str]:
        """A launch's time by the clock and on the processor, a checksum and the device."""
        return run(command, {"TINE_GPU": twins.device}).decode().strip().split(" ", 3)

    device = ask([program, "saxpy", "1", "1", "exact"])[3]
    is_software = "llvmpipe" in device
    # A driver on the CPU does all its work in this process, which other work disturbs less.
    clock = 1 if is_software else 0
    print(f"\nOn {device}, in {'processor time' if is_software else 'time by the clock'}:")
    print_header("kernel", "size", twins.language, "Tine, `@fast_math`", "Tine, exact")
    for case in (case for case in CASES if bench.wants(case.name)):
        size = case.software_size if is_software else case.hardware_size
        args = [case.name, str(size), "4" if is_software else "200"]
        modes = ["fast", "exact"] if case.has_floats else ["exact"]
        commands: list[Command] = [[twins.host, *args, twins.compile(case.name)]]
        commands += [[program, *args, mode] for mode in modes]
        # They take turns, so that a change in the machine's speed reaches them all.
        rounds = [[ask(command) for command in commands] for _ in range(bench.rounds)]
        outputs = {tuple(answer[2:]) for answers in rounds for answer in answers}
        if len(outputs) != 1:
            sys.exit(f"{case.name} and its twin disagree: {outputs}")
        twin, *own = (
            statistics.median(int(answers[at][clock]) for answers in rounds) / 1e6
            for at in range(len(commands))
        )
        cells = [f"{taken:,.2f} ms ({taken / twin:.2f}x)" for taken in own]
        blank = [] if case.has_floats else ["no floats"]
        print_row(case.name, f"{size:,}", f"{twin:,.2f} ms", *blank, *cells)
