"""Runs `gpuwhy record` beside this process."""

from __future__ import annotations

import contextlib
import dataclasses
import html
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

START_TIMEOUT_S = 40  # gpuwhy itself gives up on the driver after 30 s.

# The frame is sandboxed, so it cannot be measured from outside, and scrolls instead.
FRAME = (
    '<iframe title="gpuwhy report" sandbox="allow-scripts" srcdoc="{}" '
    'style="width: 100%; height: 760px; border: 0; resize: vertical"></iframe>'
)


@dataclasses.dataclass(repr=False)
class Report:
    """Filled in when the watched block ends. A notebook shows it as a page."""

    text: str = "Nothing was measured."
    html: str = ""
    data: dict[str, Any] = dataclasses.field(default_factory=dict)  # As from --json.

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str | None:
        return FRAME.format(html.escape(self.html)) if self.html else None


def program() -> str:
    """The path of the gpuwhy that came with this package, or else of the one on PATH."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("gpuwhy") or []:
            if file.parts[-2:] == ("bin", "gpuwhy") and Path(file.locate()).is_file():
                return os.path.normpath(file.locate())
    beside = Path(__file__).parent.parent / "bin" / "gpuwhy"  # pip install --target
    found = str(beside) if beside.is_file() else shutil.which("gpuwhy")
    if found is None:
        raise FileNotFoundError("The gpuwhy program was not found. Install the package again.")
    return found


def wait_for_gpu_work() -> None:
    """Kernels outlive the line that launched them. Only PyTorch's can be waited for from here."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is not None and cuda.is_initialized():
        cuda.synchronize()


def wait_for_first_sample(recorder: subprocess.Popen[str], recording: Path) -> None:
    deadline_s = time.monotonic() + START_TIMEOUT_S
    while recorder.poll() is None and time.monotonic() < deadline_s:
        with contextlib.suppress(FileNotFoundError):
            if recording.stat().st_size > 0:
                return
        time.sleep(0.01)


def finish(recorder: subprocess.Popen[str], folder: Path, report: Report) -> None:
    recorder.terminate()
    output, errors = recorder.communicate()
    if not output:
        report.text = errors.strip() or "The recorder was killed."
        warnings.warn(f"{report.text} The code ran unwatched.", stacklevel=4)
        return
    report.data = json.loads(output)
    line = [program(), "explain", str(folder / "cell.gpuwhy")]
    explained = subprocess.run(line, capture_output=True, encoding="utf-8", check=False)
    report.text = (explained.stdout + explained.stderr).rstrip()
    with contextlib.suppress(FileNotFoundError):  # A full disk.
        report.html = (folder / "cell.html").read_text(encoding="utf-8")


@contextlib.contextmanager
def watch(
    output: str | os.PathLike[str] | None = None, *, gpus: str = "", interval: str = "200ms"
) -> Iterator[Report]:
    """Watches the GPUs during a `with` block. Without a GPU the block still runs, with a warning.

    `output` keeps the recording under that name, which must be new. `gpus` and `interval` are as
    for `gpuwhy record`.
    """
    if output is not None and os.path.lexists(output):
        raise FileExistsError(f"{os.fspath(output)} exists, and would be lost. Give another name.")
    report = Report()
    parent = None if output is None else Path(output).parent
    with tempfile.TemporaryDirectory(prefix=".gpuwhy-", dir=parent) as name:
        folder = Path(name).resolve()
        flags = ["--gpus", gpus, "--interval", interval, "--until-exit", str(os.getpid())]
        recorder = subprocess.Popen(
            [program(), "record", "-o", "cell.gpuwhy", "--html", "cell.html", "--json", *flags],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,  # Interrupting a notebook signals its whole group.
        )
        try:
            wait_for_first_sample(recorder, folder / "cell.gpuwhy")
            yield report
            wait_for_gpu_work()
        finally:
            finish(recorder, folder, report)
            if output is not None and (folder / "cell.gpuwhy").exists():
                (folder / "cell.gpuwhy").rename(output)
