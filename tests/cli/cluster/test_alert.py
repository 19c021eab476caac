"""`gpuwhy alert`: its flags, settings and report."""

import base64
import gzip
import json
import subprocess
import time
import unittest

from alert_harness import Site, flagged
from harness import GPUWHY

from checks.cluster.made_up import MATRIX_PRODUCT, Job


class Report(Site):
    def test_the_table_and_its_footer(self):
        self.configure(partitions=["gpu", "llm"])
        good = flagged(9, "carol", work=(MATRIX_PRODUCT,))
        jobs = [flagged(n, "first.last", hours=n, gpus=2) for n in (10, 30, 20)]
        self.jobs(flagged(1), good, *jobs)
        text = self.alert("-E", "2026-11-02T09:46:00").stdout
        self.assertEqual(
            text[text.index("\n\n\n\n") :].split("\n")[5:],
            [
                "       High GPU Utilization But Low SM Utilization        ",
                "-" * 58,
                "   User     GPU-Hours GPU-Util SM-Util  Jobs JobID  Emails",
                "-" * 58,
                "first.last    120       96%       7%     3   30,20+   0   ",
                "       ada      2       96%       7%     1        1   0   ",
                "-" * 58,
                "   Cluster: testc",
                "Partitions: gpu,llm",
                "     Start: Mon Oct 26, 2026 at 09:46 AM",
                "       End: Mon Nov 02, 2026 at 09:46 AM",
                *["", "", ""],
            ],
        )

    def test_a_job_on_every_threshold_is_flagged_whatever_its_length(self):
        self.configure(util_thres_pct=70, util_minus_sm_pct=50, sm_thres_pct=20, min_run_time=60)
        on_the_line = ({"util": 0.7, "sm": 0.2},)
        self.jobs(*(flagged(n, hours=1 + 37 * n / 3600, work=on_the_line) for n in range(9000)))
        self.assertEqual(self.entry()["users"][0]["job_ids"], [str(n) for n in range(9000)][::-1])

    def test_bad_summaries_are_counted_and_the_rest_go_on(self):
        bomb = "JS1:" + base64.b64encode(gzip.compress(b" " * (1 << 26))).decode()
        whole = Job(1).summary()
        corrupt = ["see ticket 12", whole[:60], whole.lower(), bomb, "JS1:" + "A" * 6_000_000]
        rows = [Job(2).row(comment=comment) for comment in [*corrupt, "", "JS1:Short"]]
        self.jobs(*rows, flagged(1))
        entry = self.entry()
        counts = [entry[key] for key in ("gpu_jobs", "jobs_without_sm_data", "corrupt_summaries")]
        self.assertEqual((counts, entry["users"][0]["job_ids"]), ([8, 7, 5], ["1"]))
        self.assertIn("7 of 8 GPU jobs had no SM data, 5 with a corrupt", self.alert().stdout)

    def test_a_failing_sacct_gives_no_report_and_no_mail(self):
        self.program("sacct", "cat rows.txt; exit 3")
        done = self.alert("--email", status=1)
        self.assertEqual((done.stdout, self.server.mails), ("", []))
        self.assertIn("sacct failed with status 3", done.stderr)
        self.assertIn("cannot run sacct", self.alert(status=1, env={"PATH": "/nowhere"}).stderr)

    def test_no_jobs_is_said(self):
        self.jobs()
        self.assertIn("sacct listed no jobs", self.alert().stdout)

    def test_strict_start_cuts_the_time_before_the_window_in_the_local_zone(self):
        self.jobs(flagged(1, hours=10, end=1793612760))  # 10:46 in Berlin.
        flags = ["-s", "-S", "2026-11-02T07:46:00"]
        entry = self.entry(*flags, env={"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"})
        self.assertEqual(entry["users"][0]["gpu_hours"], 3)

    def test_why_names_the_rule(self):
        self.configure(excluded_qos="debug", nodelist=["node1"], gpu_hours_thres_user=5)
        self.jobs(
            flagged(1),
            flagged(2, work=(MATRIX_PRODUCT,)),
            Job(3).row(qos="debug", id="2_7"),
            flagged(4, node="node2"),
            Job(5).row(state="PENDING", start="Unknown"),
            Job(6).row(comment="JS1:None"),
        )
        for job, words in {
            1: "ada is number 1: listed, and under gpu_hours_thres_user (5)",
            2: "dropped it: its utilization of 99% less 96% SM is under util_minus_sm_pct (50)",
            "2_7": "excluded_qos",
            4: "its node node2 is not in nodelist",
            5: "has not started",
            6: "Jobstats found no data",
        }.items():
            self.assertIn(words, " ".join(self.alert("--why", job).stdout.split()))
        (trail,) = json.loads(self.alert("--why=1", "--json").stdout)["why"]
        self.assertTrue(trail["entries"][0]["flagged"])
        self.assertIn("does not list job '77'", self.alert("--why", 77, status=1).stderr)

    def test_dumped_rows_hide_users_and_hold_no_formula(self):
        self.jobs(Job(1).row(name="=cmd()"), Job(2, "bob").row(elapsed=0))
        self.alert("--dump-files")
        raw, clean = ((self.folder / f"DEBUG_{kind}.csv").read_text() for kind in ("RAW", "DF"))
        self.assertEqual((raw.count("\n"), clean.count("\n")), (3, 2))
        self.assertRegex(raw, r"""(?s),u0,.*"'=cmd\(\)".*,u1,""")


class Flags(Site):
    def test_the_link_takes_the_original_cron_line(self):
        (self.folder / "bin").mkdir()
        link = self.folder / "bin/job_defense_shield"
        link.symlink_to(GPUWHY)
        (self.folder / "config.yaml").rename(self.folder / "bin/config.yaml")
        flags = ["--high", "-d3", "--end=2026-03-30T09:00:00", "-M", "a,b", "--part", "p", "-Ax"]
        zone = self.environment(TZ="CET-1CEST,M3.5.0,M10.5.0/3")
        subprocess.run([link, *flags], cwd=self.folder, env=zone, check=True, capture_output=True)
        self.assertRegex(
            (self.folder / "called").read_text(),
            r"^SLURM_TIME_FORMAT=%s\w+ sacct -a -X -P -n -S 2026-03-27T09:00:00 "
            "-E 2026-03-30T09:00:00 -M a,b "
            "-o jobid,jobidraw,user,.*,admincomment,jobname -r p -A x$",
        )

    def test_wrong_usage_exits_2(self):
        for flags, words in {
            "--low": "could be",
            "--email -S 2026-01-01T00:00:00": "leave out -S and -E",
            "--no-emails-to-users": "need --email",
            "--no-emails": "could be",
            "--days 0": "whole number of days",
            "-S 2026-02-30T00:00:00": "is not a time",
            "--config-file none.yaml": "none.yaml cannot be read",
            "--report": "needs report-emails",
            "--why 1 --email": "only explains",
        }.items():
            self.assertIn(words, self.alert(*flags.split(), status=2).stderr)
        self.assertEqual(self.gpuwhy("alert").returncode, 2)

    def test_a_mistyped_key_is_named_and_a_bad_value_exits_2(self):
        self.configure(excluded_user=["ada"])
        self.assertIn("Did you mean excluded_users?", self.alert().stderr)
        self.configure(sm_thres_pct="15%")
        self.assertIn("line 14: sm_thres_pct is '15%'", self.alert(status=2).stderr)

    def test_check_shows_whole_names_and_calls_no_sacct(self):
        self.jobs(flagged(1, "first.lastX"))
        self.alert("--email")
        self.program("sacct", "exit 1")
        chart = self.alert("--check", "-d", 3).stdout
        self.assertRegex(chart, r"\nfirst\.lastX [ _X]{3}\n\n=+\nNumber of X: 1\n")
        (user,) = json.loads(self.alert("--check", "--json").stdout)["alerts"][0]["users"]
        self.assertAlmostEqual(user["emails_unix_s"][0], time.time(), delta=3600)


if __name__ == "__main__":
    unittest.main()
