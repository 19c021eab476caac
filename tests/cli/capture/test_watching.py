"""What `run`, `record`, `mark` and `doctor` measure and save."""

import json
import os
import signal
import socket
import unittest

from harness import GPUWHY, NO_GPU, RECORDINGS, Case, python, wait_until


class Run(Case):
    def test_the_report_the_json_and_the_recording_agree(self):
        # A busy host reads the energy counter late. In 10 s, 100 ms of that is 7 W.
        done, report = self.watch("-o", "r.gpuwhy", "--", "sleep", "10")
        self.assertIn("tensor cores 93% busy", done.stderr)
        self.assertIn("Recording: r.gpuwhy", done.stderr)
        gpu = report["gpus"][0]
        self.assertEqual(
            [(p["limiter"], p["throttle"]) for p in gpu["phases"]], [("compute", ["power"])]
        )
        self.assertAlmostEqual(gpu["mean_power_w"], 698, delta=7)
        self.assertEqual((gpu["host"], gpu["energy_method"]), (socket.gethostname(), "counter"))
        self.assertEqual(self.explain("r.gpuwhy")["gpus"], report["gpus"])

    def test_a_recording_never_replaces_another(self):
        (self.folder / "r.gpuwhy").write_text("precious")
        runs = [self.start("run", "-o", "r.gpuwhy", "--", "true") for _ in range(3)]
        self.assertEqual([run.wait() for run in runs], [0, 0, 0])
        self.assertEqual((self.folder / "r.gpuwhy").read_text(), "precious")
        self.assertEqual(
            sorted(os.listdir(self.folder)), ["r-2.gpuwhy", "r-3.gpuwhy", "r-4.gpuwhy", "r.gpuwhy"]
        )
        self.assertEqual(self.gpuwhy("run", "--json-file", "r-2.gpuwhy", "true").returncode, 2)
        self.assertEqual(self.explain("r-2.gpuwhy")["source"]["command"], ["true"])

    def test_the_name_takes_host_pid_and_job(self):
        process = self.start("run", "-o", "%j-%h-%p%%", "--", "true", env={"SLURM_JOB_ID": "77"})
        process.wait()
        self.assertEqual(os.listdir(self.folder), [f"77-{socket.gethostname()}-{process.pid}%"])

    def test_wrong_usage_exits_2_before_the_command_starts(self):
        for flags in (
            ["--gpus", "4"],
            ["--interval", "x"],
            ["--interval", "1ms"],
            ["-o", "%q"],
            ["--nope"],
        ):
            done = self.gpuwhy("run", *flags, "--", "touch", "ran")
            self.assertEqual((done.returncode, os.listdir(self.folder)), (2, []), done.stderr)
        self.assertEqual(self.gpuwhy("run").returncode, 2)

    def test_gpus_are_chosen_by_variable_or_flag(self):
        visible = {"nvml": "gpus=4", "env": {"CUDA_VISIBLE_DEVICES": "3,GPU-a1"}}
        for flags, ids in (([], ["1", "3"]), (["--gpus", "0"], ["0"])):
            _, report = self.watch(*flags, "--", "true", **visible)
            self.assertEqual([gpu["id"] for gpu in report["gpus"]], ids)

    def test_marks_from_the_command_and_from_the_file(self):
        script = f'"{GPUWHY}" mark warm up; sleep 2; echo "epoch 1" >> "$GPUWHY_MARKS"; sleep 2'
        done, report = self.watch("--", "sh", "-c", script)
        marks = [phase["mark"] for phase in report["gpus"][0]["phases"]]
        self.assertEqual([mark for mark in marks if mark], ["warm up", "epoch 1"])
        self.assertIn("warm up: tensor cores", done.stderr)
        self.assertEqual(
            self.gpuwhy(
                "run", "sh", "-c", script.replace("sleep 2", "true"), nvml=NO_GPU
            ).returncode,
            0,
        )
        self.assertEqual(self.gpuwhy("mark", "outside").returncode, 0)

    def test_cpu_use_includes_the_commands_children(self):
        burn = python(
            "import time\nend = time.time() + 4\nwhile time.time() < end: pass\n"
            "print(time.process_time() / 4)"
        )
        done, busy = self.watch("--", "sh", "-c", '"$@"; true', "sh", *burn)
        _, waiting = self.watch("--", "sleep", "3")
        cores_it_got = float(done.stdout)  # A busy machine gives it a small part of one.
        most = max(phase["cpu_cores"] or 0 for phase in busy["gpus"][0]["phases"])
        self.assertGreater(most, cores_it_got / 2)
        self.assertLess(waiting["gpus"][0]["phases"][-1]["cpu_cores"], 0.05)

    def test_another_process_on_the_gpu_is_named_and_the_commands_own_is_not(self):
        pids = self.folder / "pids"
        script = ["--", "sh", "-c", "sleep 1.5 & echo $! >> pids; wait"]
        self.assertEqual(self.watch(*script, nvml=f"pids={pids}")[1]["warnings"], [])
        pids.write_text(f"{os.getpid()}\n")
        done, _ = self.watch(*script, nvml=f"pids={pids}")
        self.assert_one_warning(done, f"GPU 0 also ran process {os.getpid()}")

    def test_a_gpu_without_counters_is_inferred_and_says_so(self):
        done, report = self.watch("--", "sleep", "3", nvml="gpm=0")
        self.assert_one_warning(done, "no SM counters")
        phase = report["gpus"][0]["phases"][0]
        self.assertEqual((phase["limiter"], phase["confidence"]), ("compute", "inferred"))

    def test_mig_instances_are_measured_and_their_card_is_counted_once(self):
        done, report = self.watch("--", "sleep", "2", nvml="mig=2")
        self.assertEqual(
            [(g["id"], g["limiter"], g["energy_j"]) for g in report["gpus"]],
            [("0:0", "compute", None), ("0:1", "compute", None)],
        )
        card_kj = report["gpus"][0]["card_energy_j"] / 1000
        self.assertAlmostEqual(
            float(done.stderr.split("2 GPUs · ")[1].split()[0]), card_kj, delta=0.06
        )
        _, ampere = self.watch("--", "sleep", "1", nvml="mig=1 gpm=0")
        self.assertEqual(ampere["gpus"][0]["limiter"], "unknown")

    def test_unwatched_slurm_nodes_are_a_warning(self):
        done, _ = self.watch("--", "true", env={"SLURM_JOB_ID": "9", "SLURM_JOB_NUM_NODES": "4"})
        self.assert_one_warning(done, "Slurm job 9 spans 4 nodes")


class Record(Case):
    def test_for_a_duration(self):
        replay = f"replay={RECORDINGS}/h100/epochs.nvml.csv"
        done = self.gpuwhy("record", "--duration", "1500ms", "--json", nvml=replay)
        report = json.loads(done.stdout)
        self.assertGreaterEqual(report["gpus"][0]["duration_s"], 1.5)
        self.assertEqual(report["gpus"][0]["limiter"], "idle")
        self.assertEqual(os.listdir(self.folder), [report["source"]["recording"]])

    def test_until_a_signal(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            path = self.folder / f"r{int(number)}"
            process = self.start("record", "-o", path)
            wait_until(lambda path=path: path.exists() and path.stat().st_size > 0)
            os.killpg(process.pid, number)
            self.assertIn("NVIDIA H100", process.communicate()[0])
            self.assertEqual((process.returncode, self.explain(path)["warnings"]), (0, []))

    def test_fails_without_a_gpu_or_a_place_to_save(self):
        done = self.gpuwhy("record", nvml=NO_GPU)
        self.assertEqual((done.returncode, os.listdir(self.folder)), (1, []))
        self.assertIn("driver is not loaded", done.stderr)
        self.assertEqual(
            self.gpuwhy("record", "--duration", "0.2", "-o", "/dev/full").returncode, 1
        )


class Doctor(Case):
    def test_says_what_verdicts_rest_on(self):
        for nvml, verdicts in (("", "measured"), ("gpm=0", "inferred"), ("mig=1 gpm=0", "none")):
            gpu = json.loads(self.gpuwhy("doctor", "--json", nvml=nvml).stdout)["gpus"][0]
            self.assertEqual(gpu["verdicts"], verdicts)
            self.assertEqual("SM activity" in gpu["missing"], verdicts != "measured")

    def test_text_lists_each_gpu_and_the_remedy(self):
        done = self.gpuwhy("doctor", nvml="gpus=2 gpm=0", env={"CUDA_VISIBLE_DEVICES": "0"})
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stdout, r"GPU 1 · NVIDIA H100.*hidden from CUDA")
        self.assertEqual(done.stdout.count("only from Hopper"), 1)

    def test_fails_without_a_gpu(self):
        done = self.gpuwhy("doctor", nvml=NO_GPU)
        self.assertEqual(done.returncode, 1)
        self.assertIn("srun --gpus=1", done.stdout)


if __name__ == "__main__":
    unittest.main()
