"""The scripts of checks/ must fail on an empty folder, and on a program with wrong answers."""

import json
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from harness import DATA, GPUWHY, RECORDINGS, Case

from checks import public_logs
from checks.cluster.made_up import MATRIX_PRODUCT, SMALL_GRID, Job
from checks.truth import compare

ROOT = Path(__file__).resolve().parent.parent.parent
SILENT = shutil.which("true")

# The real program, with a statement run on each phase of its report.
ALTERED = """\
#!{python} -S
import json, subprocess, sys
report = json.loads(subprocess.check_output([{gpuwhy!r}, *sys.argv[1:]]))
for part in report.get({key!r}, []):
    for phase in part["phases"]:
        {change}
print(json.dumps(report))
"""


class CheckCase(Case):
    def check(self, name, *arguments, **constants):
        """Runs a script, with other values for some of its constants."""
        source = (
            f"import sys, checks.{name} as script; "
            f"vars(script).update({constants!r}); sys.exit(script.main())"
        )
        return subprocess.run(
            [sys.executable, "-B", "-c", source, *map(str, arguments)],
            cwd=ROOT,
            env=self.environment(),
            capture_output=True,
            text=True,
            timeout=300,
        )

    def assert_passes(self, done):
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def assert_fails(self, done, *reasons):
        self.assertNotEqual(done.returncode, 0, done.stdout)
        for reason in reasons:
            self.assertIn(reason, done.stdout + done.stderr)

    def program(self, text, name="stub"):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)
        return self.folder / name

    def printing(self, text):
        return self.program(f"#!/bin/sh\necho '{text}'\n")

    def altered(self, key, change):
        text = ALTERED.format(python=sys.executable, gpuwhy=GPUWHY, key=key, change=change)
        return self.program(text)

    def recordings_without(self, *patterns):
        ignore = shutil.ignore_patterns("*.nvml.csv", "*.smi.csv", *patterns)
        return shutil.copytree(RECORDINGS, self.folder / "recordings", ignore=ignore)

    @staticmethod
    def drop_last_line(path):
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))


class EmptyFolder(CheckCase):
    def test_no_check_passes_on_it(self):
        for name, reason in {
            "prediction": "missing: ",
            "power_split": "survey.dmon.txt cannot be opened",
            "kernels.counters": "has no recordings",
            "kernels.energy": "workloads.gpuwhy",
            "kernels.sizes": "has no traces",
            "meter": "README.md",
            "public_logs": "README.md",
            "cluster.oracle": "no steps to replay",
        }.items():
            with self.subTest(name):
                self.assert_fails(self.check(name, GPUWHY, self.folder), reason)
        self.assert_fails(self.check("machine_code", self.folder), "0 of 0")
        self.assert_fails(self.check("packages", self.folder), "not enough values")
        self.assert_fails(self.check("portable", self.folder), "readelf")


class Truth(CheckCase):
    def test_no_workloads_or_one_outside_the_recording_is_no_agreement(self):
        phase = {"start_s": 0, "end_s": 9, "limiter": "host", "candidates": ["host"]}
        truth = self.folder / "truth.csv"
        for rows, reason in (("", "no workloads"), ("late,host,20,30\n", "no phase")):
            truth.write_text("workload,limiter,start_unix_s,end_unix_s\n" + rows)
            self.assertRaisesRegex(SystemExit, reason, compare, {"phases": [phase]}, truth, 0, 1)


class Prediction(CheckCase):
    def test_the_survey_is_checked_if_it_is_there(self):
        done = self.check("prediction", GPUWHY, RECORDINGS)
        self.assert_passes(done)
        self.assertEqual(done.stdout.count("survey: 22 of 22"), 2)
        done = self.check("prediction", GPUWHY, self.recordings_without("survey.*"))
        self.assert_passes(done)
        self.assertIn("The survey is NOT checked", done.stdout)

    def test_a_missing_log_or_workload_fails(self):
        folder = self.recordings_without("survey.dmon.txt")
        self.assert_fails(self.check("prediction", GPUWHY, folder), "missing: ", "survey.dmon.txt")
        for truth in folder.glob("*/survey.truth.csv"):
            truth.unlink()
        self.drop_last_line(folder / "h100/two-workloads.truth.csv")
        self.assert_fails(self.check("prediction", GPUWHY, folder), "8 workloads were predicted")

    def test_wrong_withheld_or_vague_predictions_fail(self):
        folder = self.recordings_without("survey.*")
        for change, reason in {
            "phase['speedup'] *= 1.02": "the mean error is over",
            "if phase['limiter'] == 'underfilled': phase['speedup'] = None": "8 workloads were",
            "phase['high'] *= 1.05": "a range is wider",
            "phase['low'] = phase['speedup']": "fewer than 9 are within",
        }.items():
            with self.subTest(change):
                stub = self.altered("predictions", change)
                self.assert_fails(self.check("prediction", stub, folder), reason)


class Clinic(CheckCase):
    def test_the_real_recordings_meet_every_target(self):
        done = self.check("clinic", GPUWHY, DATA / "clinic")
        self.assert_passes(done)
        self.assertIn("the right line in 11 of 11; within 10 points in 11", done.stdout)
        self.assertNotIn("not recorded", done.stdout)

    def test_the_ten_later_cases_keep_their_score(self):
        truth = DATA.parent / "clinic" / "unseen" / "TRUTH.tsv"
        done = self.check("clinic", GPUWHY, DATA / "clinic" / "unseen", truth)
        self.assertIn("the right line in 9 of 10; within 10 points in 9", done.stdout)

    def test_another_line_saving_or_cause_fails(self):
        folder = shutil.copytree(DATA / "clinic", self.folder / "clinic")
        times = "case\tbare_ms\tfixed_ms\n"
        for lines, cause, fixed_ms, reason in (
            (13, "", 20, "the right line in 0 of 1"),
            (12, "", 30, "within 10 points in 0"),
            (12, "decoy", 20, "has a false loss"),
        ):
            truth = f"case\tlines\tcause\npageable_batches\t{lines}\t{cause}\n"
            (folder / "TRUTH.tsv").write_text(truth)
            (folder / "TIMES.tsv").write_text(f"{times}pageable_batches\t49\t{fixed_ms}\n")
            done = self.check("clinic", GPUWHY, folder)
            self.assert_fails(done)
            self.assertIn(reason, done.stderr)
        (folder / "TIMES.tsv").write_text(times)
        self.assert_fails(self.check("clinic", GPUWHY, folder), "no slow case was scored")


class ClinicRanks(CheckCase):
    def test_the_real_jobs_meet_every_target(self):
        done = self.check("clinic_ranks", GPUWHY, DATA / "clinic" / "ranks")
        self.assert_passes(done)
        self.assertEqual(len(done.stdout.splitlines()), 5)

    def test_another_cause_rank_line_step_or_saving_fails(self):
        folder = shutil.copytree(DATA / "clinic" / "ranks", self.folder / "ranks")
        for case, truth, times, reason in (
            ("slow_loader", "input\t1\t10", "60\t10", "the wrong cause"),
            ("slow_loader", "host_work\t0\t10", "60\t10", "the wrong rank"),
            ("slow_loader", "host_work\t1\t11", "60\t10", "the wrong line"),
            ("slow_loader", "host_work\t1\t10", "50\t8", "the wrong step"),
            ("slow_loader", "host_work\t1\t10", "60\t30", "the wrong saving"),
            ("slow_loader", "healthy\t\t", "60", "a late rank"),
            ("healthy_balance", "in_turn\t\t7", "10\t9", "no late rank"),
            ("skipped_collective", "hang\t0\t14", "", "the wrong rank or line"),
        ):
            (folder / "truth").write_text(f"case\tcause\trank\tline\n{case}\t{truth}\n")
            (folder / "TIMES.tsv").write_text(f"case\twatched_ms\tfixed_ms\n{case}\t{times}\n")
            done = self.check("clinic_ranks", GPUWHY, folder, folder / "truth")
            self.assert_fails(done, f"{case} has {reason}")
        self.assert_fails(self.check("clinic_ranks", GPUWHY, folder), "has no recording")


class ClinicTraces(CheckCase):
    def test_the_real_traces_that_are_kept_are_all_right(self):
        folder = DATA / "clinic" / "traces"
        kept = {"case", *(trace.name.split(".")[0] for trace in folder.iterdir())}
        rows = (DATA.parent / "clinic" / "TRACE_TRUTH.tsv").read_text().splitlines(keepends=True)
        (self.folder / "truth").write_text("".join(row for row in rows if row.split()[0] in kept))
        done = self.check("clinic_traces", GPUWHY, folder, self.folder / "truth")
        self.assert_passes(done)
        self.assertIn("in 7 of 7", done.stdout)

    def test_only_the_right_cause_in_the_right_place_passes(self):
        loss = {"cause": "sync", "function": "train", "operator": "aten::item", "method": "replay"}
        stub = self.printing(json.dumps({"losses": [loss | {"saving_pct": 20, "calls": "log()"}]}))
        (self.folder / "a.pt.trace.json.gz").touch()
        for row, reason in {
            "a\tsync\tsave item": "",
            "a\tsync\tlog": "",
            "a\tsync\tsave": "in 0 of 1",
            "a\tinput\titem": "in 0 of 1",
            "a\tdecoy\t": "a has a false loss",
            "b\tsync\titem": "b has no trace",
        }.items():
            (self.folder / "truth").write_text(f"case\tcause\tplaces\n{row}\n")
            done = self.check("clinic_traces", stub, self.folder, self.folder / "truth")
            self.assertEqual(done.returncode, 1 if reason else 0, done.stderr)
            self.assertIn(reason, done.stderr)


class PowerSplit(CheckCase):
    def split_with(self, change):
        stub = self.altered("gpus", f"if split := phase['power_split_w']: {change}")
        return self.check("power_split", stub, RECORDINGS)

    def test_a_model_that_is_100_w_too_high_fails(self):
        done = self.split_with("phase['modelled_power_w'] += 100")
        for gpu in ("H100", "H200"):
            for figure in ("median", "mean", "worst", "worst memory-bound"):
                self.assert_fails(done, f"FAILED {gpu} SXM: the {figure} error is over")

    def test_parts_that_do_not_add_up_or_are_negative_fail(self):
        self.assert_fails(self.split_with("split['unexplained'] += 5"), "W in all")
        done = self.split_with("split['baseline'] += 900; split['unexplained'] -= 900")
        self.assert_fails(done, "has a negative part")

    def test_parts_that_are_swapped_fail(self):
        done = self.split_with("split.update(compute=split['memory'], memory=split['compute'])")
        self.assert_fails(done, "not arithmetic and then memory")

    def test_a_missing_workload_fails(self):
        folder = self.recordings_without()
        self.drop_last_line(folder / "h200/survey.truth.csv")
        self.assert_fails(self.check("power_split", GPUWHY, folder), "not 31 workloads")


class Kernels(CheckCase):
    COUNTERS = DATA / "counters"

    def test_their_counters_agree_with_ncus(self):
        self.assert_passes(self.check("kernels.counters", GPUWHY, self.COUNTERS / "h100"))

    def test_wrong_limiters_or_counters_fail(self):
        change = "for row in part['kernels']: row['limiter'] = 'latency'"
        done = self.check("kernels.counters", self.altered("gpus", change), self.COUNTERS / "h100")
        self.assert_fails(done, "of that has ncu's limiter")
        done = self.check("kernels.counters", GPUWHY, self.COUNTERS / "h100", MOST_POINTS=0.1)
        self.assert_fails(done, "of the long launches'")

    def test_the_built_in_model_and_the_kernels_joules_keep_their_measured_errors(self):
        for gpu in "h100", "h200":
            line = ["kernels.energy", GPUWHY, self.COUNTERS / f"energy-{gpu}"]
            self.assert_passes(self.check(*line))
        done = self.check(*line, MOST_MEAN_PCT=4, MOST_KERNEL_PCT=5)
        self.assert_fails(done, "the model is", "latency is")

    def test_verdicts_from_sizes_keep_their_measured_agreement(self):
        self.assert_passes(self.check("kernels.sizes", GPUWHY, DATA / "sizes", LEAST_SHARE=0.85))
        change = "for row in part['kernels']: row['limiter'] = 'memory'"
        done = self.check("kernels.sizes", self.altered("gpus", change), DATA / "sizes")
        self.assert_fails(done, "operators: only")


class Meter(CheckCase):
    def verify(self, bias_pct):
        (self.folder / "README.md").write_text("| step | 1000 | 950 | -5.0% |\n")
        for kind in ("smi", "meter"):
            (self.folder / f"step.{kind}.csv").touch()
        stub = self.printing(
            f'{{"bias_pct": {bias_pct}, "meter_j": 1000, "sensor_j": 950, "fields": [], '
            '"mape_pct": 5, "rmse_w": 9}'
        )
        return self.check("meter", stub, self.folder)

    def test_a_bias_that_is_half_a_point_off_fails(self):
        self.assert_passes(self.verify(-5.1))
        self.assert_fails(self.verify(-5.5), "FAILED step")

    def test_a_run_that_the_table_lacks_fails(self):
        (self.folder / "other.meter.csv").touch()
        self.assert_fails(self.verify(-5), "no readable row for other")


class PublicLogs(CheckCase):
    def test_the_reports_own_means_must_be_right(self):
        log = self.folder / "log.csv"
        rows = (f"2026/01/31 12:00:0{second}.000, 100 W, 0 %\n" for second in range(6))
        log.write_text("timestamp, power.draw [W], utilization.gpu [%]\n" + "".join(rows))
        expected = {
            "file": log.name,
            "format": "nvidia-smi-csv",
            "gpus": "1",
            "samples_per_gpu": "6",
            "duration_s": "5",
            "mean_power_w_gpu0": "100",
            "mean_util_gpu0": "0",
            "energy_j_gpu0": "500",
        }
        report, samples = public_logs.explain(GPUWHY, log, [])
        self.assertEqual(public_logs.faults(expected, report, samples), [])
        report["gpus"][0] |= {"mean_power_w": 101, "mean_utilization_pct": None}
        self.assertEqual(
            public_logs.faults(expected, report, samples),
            ["the report's mean_power_w", "the report's mean_utilization_pct"],
        )

    def test_no_traces_or_a_file_that_would_be_left_out_fails(self):
        (self.folder / "README.md").touch()
        table = "file\tformat\na\tnvidia-smi-csv\nb\tncu-csv\nc\tmistyped\n"
        (self.folder / "EXPECTED.tsv").write_text(table)
        for traces, reason in (("", "0 traces"), ("b\n", "nor a listed trace: c")):
            (self.folder / "EXPECTED_KERNELS.tsv").write_text("file\n" + traces)
            self.assert_fails(self.check("public_logs", GPUWHY, self.folder), reason)


class SameJson(CheckCase):
    def test_another_answer_or_none_fails(self):
        reference = self.program("#!/bin/sh\necho '{\"x\": 0.1}'\n", "reference")
        self.assert_passes(self.check("cross.same_json", reference, reference))
        other = self.printing('{"x": 0.2}')
        self.assert_fails(self.check("cross.same_json", reference, other), '+{"x": 0.2}', "\n0 of ")
        self.assert_fails(self.check("cross.same_json", SILENT, SILENT), "\n0 of ")


class Fuzzing(CheckCase):
    def fuzz(self, message, status):
        self.program(f"#!/bin/sh\necho '{message}' >&2\nexit {status}\n", "fuzzer")
        return self.check("fuzz.run", self.folder, 1, "csv")

    def test_a_target_must_both_run_and_end_well(self):
        self.assert_passes(self.fuzz("Done 90 runs in 1 second(s)", 0))
        for message, status in (("", 0), ("Done 0 runs", 0), ("Done 90 runs", 1)):
            self.assert_fails(self.fuzz(message, status), "csv: FAILED")


class Benchmarks(CheckCase):
    def test_a_program_that_fails_is_not_timed(self):
        self.assert_fails(self.check("explain_speed", shutil.which("false"), SILENT), "failed: ")

    def test_a_program_that_does_nothing_is_not_fast(self):
        self.assert_fails(self.check("explain_speed", SILENT, SILENT), "lacks")

    def test_every_row_of_the_log_must_be_read(self):
        small = {"SIZES_GB": [1e-5], "ROUNDS": 1}
        self.assert_passes(self.check("csv_speed", GPUWHY, SILENT, **small))
        stub = self.printing('{"skipped_rows": 0, "samples": 1, "duration_s": 0}')
        self.assert_fails(self.check("csv_speed", stub, SILENT, **small), "lacks")

    def test_the_alert_must_flag_someone(self):
        def time_alert(work):
            jobs = [Job(number, cluster="alpha", work=(work,)) for number in (1, 2)]
            table = "header\n" + "".join(job.row(comment=job.summary()) for job in jobs)
            generator = self.program(f"print({table!r})")
            return self.check("cluster.alert_speed", GPUWHY, generator, SIZES=[2], ROUNDS=1)

        self.assert_passes(time_alert(SMALL_GRID))
        self.assert_fails(time_alert(MATRIX_PRODUCT), "lacks ['GPU-Hours']")


class Rooflines(CheckCase):
    def test_a_trace_with_too_few_verdicts_fails(self):
        def check(**times_us):
            kernels = [{"limiter": key, "time_us": us} for key, us in times_us.items()]
            stub = self.printing(json.dumps({"gpus": [{"kernels": kernels}]}))
            return self.check("kernels.roofline", stub, "t.json")

        self.assert_passes(check(compute=50, memory=20, unknown=30))
        self.assert_fails(check(compute=69, unknown=31), "69.0% has a verdict")
        self.assert_fails(check(), "0.0% has a verdict")
        self.assert_fails(self.check("kernels.roofline", GPUWHY), "TRACE")


class WithoutAGpu(CheckCase):
    """Those guards of checks/gpu that come before any use of one."""

    def test_energy_results_with_nothing_in_them_fail(self):
        stub = self.printing('{"rows": [], "sensors": [], "bursts": []}')
        done = self.check("gpu.energy", stub, self.folder, "table", "methods", "sensors")
        self.assert_fails(done, "failed: table, methods, sensors")

    def test_benchmark_results_with_nothing_measured_fail(self):
        skipped = '{"name": "fill", "rows": [{"axes": {}, "status": "skipped"}]}'
        for benchmarks, reason in (("", "no rows"), (skipped, "not measured")):
            (self.folder / "suite.json").write_text(f'{{"benchmarks": [{benchmarks}]}}')
            self.assert_fails(self.check("gpu.bench", SILENT, self.folder, "suite"), reason)

    def test_an_earlier_runs_report_is_not_taken_for_this_ones(self):
        report = '{"gpus": [{"trace": {"launches": 50}}], "warnings": ["one slot"]}'
        (self.folder / "collision.json").write_text(report)
        done = self.check("gpu.tracing", SILENT, self.folder, "collision")
        self.assert_fails(done, "FileNotFoundError")

    def test_a_mistyped_name_is_not_an_empty_list_of_checks(self):
        for name in ("gpu.bench_peer", "gpu.tracing_cost"):
            self.assert_fails(self.check(name, SILENT, self.folder, "typo"), "KeyError: 'typo'")


if __name__ == "__main__":
    unittest.main()
