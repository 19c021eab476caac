"""Builds examples/bench outside the checkout, by each of the three routes. Needs nvcc, and no GPU.

    python -m checks.example BUILD_FOLDER

Run by `./dev package`, whose tarball it uses.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from checks.packages import ROOT, one, run

HOST_COMPILER = os.environ.get("CXX", "c++")


def with_cmake(folder: Path, setting: str) -> Path:
    host = f"-DCMAKE_CUDA_HOST_COMPILER={HOST_COMPILER}"
    run(folder, "cmake", "-GNinja", "-S", "bench", "-B", "build", host, setting)
    run(folder, "cmake", "--build", "build")
    return folder / "build/fill"


def one_nvcc_line(_build: Path, folder: Path) -> Path:
    flags = ["-ccbin", HOST_COMPILER, "-Wno-deprecated-gpu-targets", "-Werror", "all-warnings"]
    run(folder, "nvcc", *flags, "-std=c++17", f"-I{ROOT}/include", "bench/fill.cu", "-o", "fill")
    return folder / "fill"


def find_package(build: Path, folder: Path) -> Path:
    run(folder, "tar", "xf", one(build / "packages", "*.tar.gz"))
    return with_cmake(folder, f"-DCMAKE_PREFIX_PATH={one(folder, 'gpuwhy-*')}")


def fetch_content(_build: Path, folder: Path) -> Path:
    """From a repository of the working tree, which may hold more than its last commit."""
    origin = folder / "origin"
    shutil.copytree(ROOT / "include", origin / "include")
    shutil.copy(ROOT / "CMakeLists.txt", origin)
    git = ["git", "-c", "user.name=check", "-c", "user.email=check@example.org"]
    for step in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "All"]):
        run(origin, *git, *step)
    return with_cmake(folder, f"-DGPUWHY_URL={origin.as_uri()}")


def works(program: Path) -> bool:
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([program], env=hidden, capture_output=True, text=True)
    listed = run(program.parent, program, "--list")
    return "fill (5 rows)" in listed and done.returncode == 1 and "No GPU" in done.stderr


def main() -> int:
    failures = 0
    for route in (one_nvcc_line, find_package, fetch_content):
        with tempfile.TemporaryDirectory() as name:
            shutil.copytree(ROOT / "examples/bench", Path(name) / "bench")
            passed = works(route(Path(sys.argv[1]).resolve(), Path(name)))
        print(f"{route.__name__.replace('_', ' ')}: {'works' if passed else 'FAILED'}", flush=True)
        failures += not passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
