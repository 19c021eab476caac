"""Traces PyTorch's operators and some models with shapes, and profiles the same launches with ncu.

    python -m checks.gpu.sizes.record FOLDER

Needs a GPU and transformers, and takes three minutes. checks.kernels.sizes scores FOLDER.
"""

import subprocess
import sys
from pathlib import Path

from checks.gpu.kernel_counters import profile


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for name in "operators", "models":
        line = [sys.executable, "-m", "checks.gpu.sizes.work", name]
        subprocess.run([*line, folder / f"{name}.json.gz"], check=True)
        print(f"{name}: ncu took {profile(line, folder / f'{name}.ncu.csv'):.0f} s", flush=True)


if __name__ == "__main__":
    main()
