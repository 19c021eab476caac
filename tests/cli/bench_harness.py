"""Runs tests/bench/user against the simulated GPU."""

import json
import subprocess

from harness import BUILD, NO_GPU, Case


def rows_of(results):
    return [row for benchmark in results["benchmarks"] for row in benchmark["rows"]]


def median(row, key):
    return row[key] and row[key]["median"]


class BenchCase(Case):
    def environment(self, nvml="", **variables):
        """With a clock that the machine's load cannot move, so that a seed gives one result."""
        clock = {
            "LD_PRELOAD": str(BUILD / "standin" / "libclock.so.1"),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
        }
        return super().environment(nvml, **clock, **variables)

    def user(self, *arguments, env=None, nvml=NO_GPU, **options):
        return subprocess.run(
            [BUILD / "user_benchmarks", "-d", "0", *arguments],
            cwd=self.folder,
            env=self.environment(nvml, **(env or {})),
            text=True,
            timeout=200,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )

    def rows(self, *arguments, **options):
        done = self.user(*arguments, "--json", **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return rows_of(json.loads(done.stdout))

    def saved(self, name="out.json"):
        return json.loads((self.folder / name).read_text())
