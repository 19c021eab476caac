"""The cell magic, %%gpuwhy [-o FILE] [--gpus LIST] [--interval TIME]."""

from __future__ import annotations

import argparse
import shlex
from typing import Any

from gpuwhy.watching import watch


def load_ipython_extension(shell: Any) -> None:
    from IPython.display import display

    parser = argparse.ArgumentParser(prog="%%gpuwhy", description="Says what the GPU did.")
    parser.add_argument("-o", "--output", metavar="FILE", help="keep the recording")
    parser.add_argument("--gpus", metavar="LIST", default="", help="the GPUs to watch")
    parser.add_argument("--interval", metavar="TIME", default="200ms", help="between samples")

    def gpuwhy(line: str, cell: str) -> None:
        """Runs the cell, and shows what limited the GPU meanwhile."""
        flags = parser.parse_args(shlex.split(line))
        report = None
        try:
            with watch(flags.output, gpus=flags.gpus, interval=flags.interval) as report:
                result = shell.run_cell(cell)
        finally:
            if report is not None and report.data:
                display(report)
        if not result.success:
            # The traceback has been shown, but "run all" should stop here too.
            raise CellFailedError

    shell.register_magic_function(gpuwhy, "cell")


class CellFailedError(Exception):
    def _render_traceback_(self) -> list[str]:
        return []
