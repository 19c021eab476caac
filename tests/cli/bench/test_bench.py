"""A user's benchmarks and `gpuwhy bench`, on a simulated GPU with an RTX 5090's figures."""

import contextlib
import csv
import json
import os
import pty
import signal
import subprocess
import unittest

from bench_harness import BenchCase, median, rows_of
from harness import DATA

ONE_FILL = ("-b", "fill", "-a", "T=I8", "-a", "Elements[pow2]=24")


class WriteBack(BenchCase):
    def test_a_fill_reads_114_percent_before_the_correction_and_under_100_after(self):
        small, large = self.rows("-b", "fill", "-a", "T=I8", "-a", "Elements[pow2]=[24,28]")
        self.assertAlmostEqual(small["bandwidth_pct"]["without_write_back"], 114.4, delta=0.5)
        self.assertAlmostEqual(median(small, "left_in_l2_bytes"), 1 << 24, delta=0.3e6)
        self.assertAlmostEqual(median(large, "left_in_l2_bytes"), 62e6, delta=1e6)
        for row in small, large:
            self.assertLess(row["bandwidth_pct"]["drained"], 100)
            self.assertLess(row["bandwidth_pct"]["sustained"], 100)
            self.assertEqual(row["warnings"], [])
        self.assertGreater(small["bandwidth_pct"]["hot"], 114)
        self.assertGreater(large["bandwidth_pct"]["drained"], 90)

    def test_the_calibration_finds_the_sweeps_overcharge(self):
        device = json.loads(self.user(*ONE_FILL, "--json").stdout)["devices"][0]
        self.assertAlmostEqual(device["sweep_overcharge"], 1.33, delta=0.02)
        self.assertAlmostEqual(device["sweep_gb_s"], 1720, delta=10)

    def test_a_reader_leaves_nothing_and_pays_for_a_dirty_start(self):
        (row,) = self.rows("-b", "read", "--dirty-start")
        self.assertLess(row["left_in_l2_bytes"]["low"], 0)
        self.assertLess(row["left_in_l2_bytes"]["high"], 1e6)
        self.assertLess(median(row, "hot_us"), 0.6 * median(row, "sustained_us"))
        self.assertGreaterEqual(median(row, "dirty_start_us"), median(row, "kernel_us") - 0.1)

    def test_wrongly_declared_bytes_are_not_clamped(self):
        table = self.user("-b", "read", "-a", "Claim=2").stdout
        self.assertIn("168%", table)
        self.assertIn("moves fewer bytes than it declares", table)

    def test_a_cache_that_writes_through_is_reported(self):
        done = self.user(*ONE_FILL, env={"STANDIN_GPU": "dirty_mb=0"})
        self.assertIn("did not calibrate the write-back", done.stdout)

    def test_the_helper_adds_summaries_to_another_librarys_row(self):
        lines = self.user(env={"USE_THE_HELPER": "1"}).stdout.splitlines()
        figures = {tag: float(value) for tag, value in map(str.split, lines)}
        self.assertAlmostEqual(figures["gpuwhy/write_back/bytes"], 1 << 24, delta=0.3e6)
        self.assertAlmostEqual(figures["gpuwhy/drained/utilization"], 0.52, delta=0.01)


class Timing(BenchCase):
    def test_each_way_of_calling_exec(self):
        plain, graph, sync, untagged, set_up = self.rows("-b", "style")
        self.assertAlmostEqual(median(plain, "kernel_us"), 24.9, delta=0.1)
        self.assertLess(median(graph, "hot_us"), median(plain, "hot_us") - 1)
        self.assertAlmostEqual(median(set_up, "kernel_us"), 24.9, delta=0.1)
        self.assertLess(set_up["left_in_l2_bytes"]["low"], 0)
        self.assertIsNone(set_up["hot_us"])
        self.assertEqual(sync["warnings"], [])
        self.assertIsNone(sync["sustained_us"])
        self.assertAlmostEqual(median(untagged, "kernel_us"), median(sync, "kernel_us"), delta=0.1)
        self.assertIn("exec_tag::sync", untagged["warnings"][0])

    def test_sampling_goes_on_until_the_interval_is_tight(self):
        def samples(*flags, noise=1):
            (row,) = self.rows(
                "-b", "spin", "--no-batch", *flags, env={"STANDIN_GPU": f"noise={noise}"}
            )
            self.assertLess(row["kernel_us"]["low"], row["kernel_us"]["high"])
            return row["kernel_us"]["samples"]

        self.assertLess(samples(), samples(noise=8))
        self.assertLess(samples(), samples("--precision", "0.02"))
        self.assertGreaterEqual(samples("--min-samples", "1000"), 1000)

    def test_a_timeout_leaves_a_result_and_a_warning(self):
        (row,) = self.rows("-b", "trouble", "-a", "What=slow", "--timeout", "0.01")
        self.assertGreater(median(row, "kernel_us"), 0)
        self.assertIn("--timeout came", row["warnings"][0])

    def test_a_throttled_gpu_still_gets_a_result(self):
        slowed = {"STANDIN_GPU": "mhz=900"}
        (row,) = self.rows("-b", "spin", nvml="", env=slowed)
        self.assertEqual((round(row["sm_clock_mhz"]), row["throttle"]), (900, ["power"]))
        self.assertIn("throttled (power)", row["warnings"][0])
        (row,) = self.rows("-b", "spin", env=slowed)
        self.assertIn("under the rated 2407 MHz", row["warnings"][0])

    def test_why_reads_the_counters_and_the_power(self):
        (row,) = self.rows("-b", "spin", "--why", nvml="")
        self.assertEqual((row["why"]["limiter"], row["why"]["pipe"]), ("compute", "tensor"))
        self.assertGreater(row["why"]["energy_j"], 0)

    def test_profile_calls_the_work_twice_and_measures_nothing(self):
        done = self.user("-b", "trouble", "-a", "What=count", "--profile", "--json")
        self.assertEqual((done.returncode, done.stderr), (0, "call\ncall\n"))
        self.assertIsNone(rows_of(json.loads(done.stdout))[0]["kernel_us"])


class Processes(BenchCase):
    def test_their_times_are_averaged_and_the_interval_holds_their_spread(self):
        line = ("-b", "fill", "-a", "T=I8", "-a", "Elements[pow2]=[20,24]")
        # With so little noise, every process stops at the fewest samples.
        slower = {"STANDIN_GPU": f"test={os.getpid()} forked_us=3 noise=0.01"}
        rows = self.rows(*line, "--processes", "3", env=slower)
        for alone, row in zip(self.rows(*line, env=slower), rows, strict=True):
            for key in "kernel_us", "hot_us":
                self.assertAlmostEqual(median(row, key), median(alone, key) + 2, delta=0.1)
            self.assertLess(row["kernel_us"]["low"], median(alone, "kernel_us"))
            self.assertEqual(row["kernel_us"]["samples"], 3 * alone["kernel_us"]["samples"])
            means = [each["kernel_spread_us"]["mean"] for each in (alone, row)]
            self.assertAlmostEqual(means[1], means[0] + 2, delta=0.1)
            self.assertEqual(row["warnings"], [])

    def test_a_row_that_the_others_could_not_measure_says_so(self):
        done = self.user("-b", "trouble", "-a", "What=forked", "--processes", "3")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertIn("Only 1 of 3 processes", done.stdout)

    def test_a_run_that_is_stopped_in_the_first_process_keeps_its_rows(self):
        rows = ("-b", "trouble", "-a", "What=[none,stop-the-run]")
        done = self.user(*rows, "--processes", "3", "--json", "out.json")
        self.assertEqual(done.returncode, -signal.SIGTERM)
        self.assertEqual([row["status"] for row in rows_of(self.saved())], ["done"])
        self.assertFalse(self.saved()["complete"])

    def test_only_the_last_process_writes_to_a_pipe(self):
        ours, theirs = os.pipe()
        outputs = ("--csv", f"/dev/fd/{theirs}", "--json", "out.json")
        rows = ("-b", "trouble", "-a", "What=[none,fault]")
        self.user(*rows, "--processes", "2", *outputs, pass_fds=[theirs])
        os.close(theirs)
        with open(ours) as pipe:
            self.assertEqual([row["status"] for row in csv.DictReader(pipe)], ["done", "failed"])

    def test_a_fault_is_told_once(self):
        done = self.user("-b", "trouble", "-a", "What=throw", "--processes", "3")
        self.assertEqual((done.returncode, done.stderr.count("failed")), (1, 1))

    def test_a_count_that_is_none_is_refused(self):
        for count in "0", "2.5", "many":
            done = self.user("--processes", count)
            self.assertEqual(done.returncode, 2)
            self.assertIn("whole number", done.stderr)


class Rows(BenchCase):
    def test_type_axes_skips_and_counters(self):
        rows = self.rows("-b", "convert")
        types = [(row["axes"]["From"], row["axes"]["To"]) for row in rows]
        self.assertEqual(types, [("F32", "F32"), ("F32", "U16"), ("F64", "F32"), ("F64", "U16")])
        self.assertEqual(
            (rows[0]["status"], rows[0]["reason"]), ("skipped", "There is nothing to convert.")
        )
        size, rate = rows[1]["counters"]
        self.assertEqual(size["value"], 2)
        self.assertAlmostEqual(rate["value"] / 1e9, 1e3 / median(rows[1], "kernel_us"))

    def test_several_gpus(self):
        self.assertEqual([row["device"] for row in self.rows("-b", "spin", "-d", "all")], [0, 1])
        done = self.user("-b", "spin", "-d", "2")
        self.assertEqual(done.returncode, 2)
        self.assertIn("there is no GPU 2", done.stderr)

    def test_users_text_stays_text(self):
        text = '=cmd|"<b>,\x1b[2J'
        outputs = ("--json", "out.json", "--csv", "out.csv", "--md", "out.md")
        done = self.user("-b", "trouble", "-a", f"What={text}", *outputs)
        self.assertEqual(rows_of(self.saved())[0]["axes"]["What"], text)
        (row,) = csv.DictReader((self.folder / "out.csv").read_text().splitlines())
        self.assertEqual(row["axis:What"], "'" + text.replace("\x1b", "\ufffd"))
        self.assertAlmostEqual(float(row["kernel_us"]), 2.8, delta=0.1)
        self.assertIn('=cmd\\|"\\<b>,\ufffd\\[2J', done.stdout)
        self.assertEqual((self.folder / "out.md").read_text(), done.stdout)

    def test_nvbenchs_layout_has_its_keys_and_tags(self):
        self.user(*ONE_FILL, "--nvbench-json", "out.json")
        ours, theirs = self.saved(), json.loads((DATA / "bench/nvbench.json").read_text())
        self.assertEqual(ours["devices"][0].keys(), theirs["devices"][0].keys())
        (state,) = ours["benchmarks"][0]["states"]
        self.assertEqual(state["name"], "Device=0 T=I8 Elements=2^24")
        self.assertEqual(
            state["axis_values"][1], {"name": "Elements", "type": "int64", "value": "16777216"}
        )
        values = {summary["tag"]: summary["data"][0]["value"] for summary in state["summaries"]}
        wanted = {summary["tag"] for summary in theirs["benchmarks"][0]["states"][0]["summaries"]}
        lacking = [tag for tag in wanted - values.keys() if "/cpu/" not in tag]
        self.assertEqual(lacking, ["nv/batch/walltime"])
        self.assertAlmostEqual(float(values["nv/cold/time/gpu/mean"]), 8.18e-6, delta=0.05e-6)
        self.assertLess(float(values["nv/cold/bw/global/utilization"]), 1)

    def test_progress_shows_only_on_a_terminal(self):
        self.assertEqual(self.user("-b", "spin").stderr, "")
        ours, theirs = pty.openpty()
        self.user("-b", "spin", stderr=theirs)
        self.assertIn(b"[1/1] spin Copy=0 on GPU 0", os.read(ours, 4096))
        os.close(ours), os.close(theirs)


class Faults(BenchCase):
    def after(self, what):
        done = self.user("-b", "trouble", "-a", f"What=[none,{what},last]", "--json", "out.json")
        return done, [row["status"] for row in rows_of(self.saved())]

    def test_a_row_that_fails_is_named_and_the_rest_run(self):
        causes = {
            "launch": "invalid configuration",
            "throw": "input is missing",
            "axis": "no integer axis 'Missing'",
        }
        for what, cause in causes.items():
            done, statuses = self.after(what)
            self.assertEqual((done.returncode, statuses), (1, ["done", "failed", "done"]))
            self.assertRegex(done.stderr, f"trouble What={what} on GPU 0 failed.*{cause}")

    def test_a_fault_on_the_gpu_ends_the_run_and_keeps_the_rows(self):
        for what, status in ("fault", 1), ("abort", 134):
            done, statuses = self.after(what)
            self.assertEqual((done.returncode, statuses), (status, ["done", "failed"]))
            self.assertIn("illegal memory access", done.stderr)
            self.assertRegex(done.stdout, r"none \| 2\.\d\d µs")
            self.assertFalse(self.saved()["complete"])

    def test_a_signal_keeps_the_rows(self):
        for what, status in ("interrupt", 130), ("kill", -signal.SIGKILL):
            (self.folder / "out.json").unlink(missing_ok=True)
            done, statuses = self.after(what)
            self.assertEqual((done.returncode, statuses), (status, ["done"]))

    def test_a_size_that_does_not_fit_is_skipped(self):
        done, statuses = self.after("huge")
        self.assertEqual((done.returncode, statuses), (0, ["done", "skipped", "done"]))

    def test_misuse_of_exec(self):
        causes = {
            "unstopped": "timer.stop()",
            "graph-sync": "not synchronise",
            "never": "neither state.exec()",
        }
        for how, cause in causes.items():
            done = self.user("-b", "style", "-a", f"How={how}")
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stderr)

    def test_without_a_gpu_the_old_results_stay(self):
        (self.folder / "out.json").write_text("old")
        hidden = {"CUDA_VISIBLE_DEVICES": ""}
        done = self.user("--json", "out.json", env=hidden)
        self.assertEqual(done.returncode, 1)
        self.assertIn("No GPU to run on", done.stderr)
        self.assertEqual([path.read_text() for path in self.folder.iterdir()], ["old"])
        self.assertIn("T (type): I8, F32, RGBA", self.user("--list", env=hidden).stdout)

    def test_an_output_that_cannot_be_written_stops_it_at_once(self):
        (self.folder / "run.gpuwhy").write_bytes((DATA / "formats/version-1.gpuwhy").read_bytes())
        for path, cause in (
            ("no/out.json", "No such file"),
            (".", "Is a directory"),
            ("run.gpuwhy", "recording"),
        ):
            done = self.user("-b", "trouble", "-a", "What=count", "--json", path)
            self.assertNotEqual(done.returncode, 0)
            self.assertRegex(done.stderr, f"^gpuwhy: .*{cause}")
        with contextlib.suppress(FileNotFoundError), open("/dev/full", "w") as full:
            done = self.user("-b", "spin", "--json", "--csv", "out.csv", stdout=full)
            self.assertEqual(done.returncode, 1)
            self.assertIn("spin", (self.folder / "out.csv").read_text())


class Suite(BenchCase):
    def test_no_cold_row_exceeds_the_peak(self):
        sizes = ("-a", "Elements[pow2]=[16,22,26]")
        done = self.gpuwhy("bench", "-d", "0", *sizes, "--json", "out.json")
        self.assertEqual(done.returncode, 0, done.stderr)
        names = [benchmark["name"] for benchmark in self.saved()["benchmarks"]]
        self.assertEqual(
            " ".join(names), "fill read copy triad memset fp32 fp64 integer tensor launch"
        )
        shares = [row["bandwidth_pct"] for row in rows_of(self.saved()) if row["elements"]]
        self.assertGreater(max(share["without_write_back"] for share in shares), 114)
        self.assertLess(max(max(share["drained"], share["sustained"]) for share in shares), 100)
        self.assertRegex(
            done.stdout, r"(?s)Against the peaks.*fill, 2\^26 \| +16\d\d GB/s \| +1792 GB/s \| +94%"
        )

    @unittest.skipUnless(os.access(os.environ.get("PTXAS", ""), os.X_OK), "needs ptxas")
    def test_every_kernel_assembles(self):
        for major in 8, 9:
            settings = {"STANDIN_PTX": str(self.folder), "STANDIN_GPU": f"major={major}"}
            self.gpuwhy("bench", "-d", "0", "-a", "Elements=4", "--no-batch", env=settings)
        modules = list(self.folder.glob("*.ptx"))
        self.assertEqual(len(modules), 8)
        for module in modules:
            for target in ["sm_90a"] if "sm_90a" in module.read_text() else ["sm_75", "sm_120"]:
                line = [os.environ["PTXAS"], "--warning-as-error", f"-arch={target}", module]
                self.assertEqual(subprocess.run(line, cwd=self.folder).returncode, 0)


if __name__ == "__main__":
    unittest.main()
