import collections
import csv
import io
import json
import unittest

from energy_harness import EnergyCase, words
from harness import DATA, NO_GPU

TRUE_PJ = {"fma.rn.f32": 12, "fma.rn.f64": 30, "fma.rn.f16x2": 9, "wgmma.f16": 1.1}
TRUE_PJ |= {"add.f16": 9, "add.f32": 12, "add.f64": 30, "read.dram": 120, "write.dram": 120}


class InstructionsCase(EnergyCase):
    def rows(self, only, *arguments, **options):
        return self.figures("instructions", "--only", only, *arguments, **options)["rows"]


class Measuring(InstructionsCase):
    def test_the_default_table_finds_every_true_figure_on_a_card_that_warms(self):
        table = self.figures("instructions")
        self.assertTrue(table["complete"])
        self.assertEqual(len(table["rows"]), 80)
        for row in table["rows"]:
            with self.subTest(row["instruction"]):
                per_unit = 14 / {"instruction": 1, "B": 16}.get(row["unit"], 1)
                if row["group"] == "tensor":
                    per_unit /= {"mma.tf32": 64, "mma.f64": 16}.get(row["instruction"], 128)
                true_pj = TRUE_PJ.get(row["instruction"], per_unit)
                self.assertIsNone(row["flag"])
                self.assertAlmostEqual(row["energy_pj"] / true_pj, 1, delta=0.03)
                self.assertLess(row["per_cycle"], row["most_per_cycle"])

    def test_operands_and_levels_are_rows_of_their_own(self):
        rows = self.rows("fma.rn.f32", "--operands", "both", "--opt", "0,3")
        found = {(row["opt"], row["operands"]): row["energy_pj"] for row in rows}
        wanted = {(0, "random"): 24, (0, "zero"): 6, (3, "random"): 12, (3, "zero"): 3}
        self.assertEqual(found.keys(), wanted.keys())
        for setting, true_pj in wanted.items():
            self.assertAlmostEqual(found[setting] / true_pj, 1, delta=0.03, msg=setting)

    def test_one_thread_is_charged_with_the_whole_card(self):
        full, single = self.rows("fma.rn.f32", "--method", "both")
        self.assertEqual((full["method"], single["method"]), ("saturated", "single-thread"))
        self.assertIsNone(single["baseline_w"])
        latency_s = 4 / 1980e6
        self.assertAlmostEqual(
            single["energy_pj"] / (1e12 * single["power_w"] * latency_s), 1, delta=0.02
        )

    def test_work_that_the_cap_slows_is_thinned_until_the_clock_holds(self):
        (row,) = self.rows("wgmma.f16")
        self.assertLess(row["duty"], 0.75)
        self.assertGreater(row["sm_clock_mhz"], 0.98 * 1980)
        self.assertAlmostEqual(row["energy_pj"], 1.1, delta=0.03)

    def test_a_card_without_the_20_ms_samples_is_measured_too(self):
        (row,) = self.rows("fma.rn.f64", nvml="samples=0")
        self.assertAlmostEqual(row["energy_pj"], 30, delta=0.6)

    def test_a_row_that_did_not_run_as_counted_has_a_flag_and_no_figure(self):
        merged, constant, sound = self.rows(
            "add.s32,sub.s32,min.s32", gpu="merged=add.s32 constant=sub.s32"
        )
        self.assertIn("merged or dropped", merged["flag"])
        self.assertIn("results were the same", constant["flag"])
        self.assertEqual([merged["energy_pj"], constant["energy_pj"], sound["flag"]], [None] * 3)

    def test_what_the_gpu_or_its_compiler_lacks_is_named_and_the_rest_runs(self):
        only = ["instructions", "--only", "wgmma.f16,add.s32,sub.s32", "--json"]
        done = self.energy(*only, gpu="major=8 refused=add.s32")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("This GPU has no wgmma.f16", words(done.stderr))
        self.assertIn("compile add.s32", words(done.stderr))
        rows = json.loads(done.stdout)["rows"]
        self.assertEqual([row["instruction"] for row in rows], ["sub.s32"])

    def test_rows_are_kept_after_ctrl_c_and_after_another_process_comes(self):
        for trouble, status, message in (
            ({"gpu": "signal_at=9"}, 130, "Interrupted"),
            ({"nvml": "joins_at=9"}, 1, "came into use by another process"),
        ):
            with self.subTest(message):
                done = self.energy("instructions", "--warm-up", "1", "-o", "rows.json", **trouble)
                self.assertEqual(done.returncode, status, done.stderr)
                self.assertIn(message, done.stderr)
                self.assertIn("ended early", done.stdout)
                table = self.saved("rows.json")
                self.assertFalse(table["complete"])
                self.assertIn(len(table["rows"]), range(2, 8))

    def test_the_card_is_warmed_first_unless_only_one_thread_runs(self):
        for flags, status in (
            ([], 130),
            (["--warm-up", "1"], 0),
            (["--method", "single-thread"], 0),
        ):
            done = self.energy("instructions", "--only", "add.s32", *flags, gpu="signal_at=20")
            self.assertEqual(done.returncode, status, flags)


class Refusing(InstructionsCase):
    def test_a_gpu_in_use_is_refused_and_an_old_table_stays(self):
        (self.folder / "pids").write_text("4242")
        (self.folder / "rows.json").write_text("old")
        done = self.energy("instructions", "-o", "rows.json", nvml="pids=pids")
        self.assert_refused(done, 1, "in use by another process")
        self.assertEqual((self.folder / "rows.json").read_text(), "old")

    def test_no_driver_an_old_gpu_and_an_unknown_one(self):
        self.assertEqual(self.energy("instructions", nvml=NO_GPU).returncode, 1)
        self.assert_refused(self.energy("instructions", gpu="major=6"), 1, "older than Volta")
        self.assert_refused(self.energy("instructions", "--gpu", "7"), 2, "CUDA shows no GPU")

    def test_wrong_flags_are_named_before_any_work(self):
        for flags, status, message in (
            (["--only", "fma.f33"], 2, "matches nothing"),
            (["--opt", "4"], 2, "is not 0, 1, 2 or 3"),
            (["--method", "fast"], 2, "saturated or single-thread"),
            (["--method", "single-thread", "--only", "memory"], 2, "cannot chain"),
            (["-o", "a", "--csv", "a"], 2, "named twice"),
            (["--json", "--csv", "-"], 2, "both need standard output"),
            (["-o", "missing/rows.json"], 1, "cannot write to missing/rows.json"),
        ):
            with self.subTest(flags):
                done = self.gpuwhy("energy", "instructions", *flags, nvml=NO_GPU)
                self.assert_refused(done, status, message)


class Showing(InstructionsCase):
    def show(self, *arguments):
        return self.gpuwhy("energy", "show", *arguments, nvml=NO_GPU)

    def built_in_rows(self):
        return list(csv.DictReader(io.StringIO(self.show("--csv", "-").stdout)))

    def test_the_default_is_one_screen_of_the_tables_figures(self):
        lines = self.show().stdout.splitlines()
        self.assertLessEqual(len(lines), 24)
        cells = next(line for line in lines if line.startswith("read.dram")).split()
        in_full = self.show("--only", "read.dram").stdout.split()
        self.assertEqual((len(cells), cells[1]), (5, in_full[in_full.index("read.dram") + 1]))

    def test_only_picks_instructions_and_groups_for_json_too(self):
        tables = json.loads(self.show("--only", "fma.*64,shuffle", "--json").stdout)
        names = {row["instruction"] for table in tables for row in table["rows"]}
        self.assertEqual(names, {"fma.rn.f64", "shfl.bfly", "shfl.idx"})
        refusal = self.show("--only", "shuffle,warp")
        self.assertEqual(refusal.returncode, 2)
        self.assertIn("'warp' matches no instruction", refusal.stderr)

    def test_each_table_that_ships_has_a_figure_for_every_row(self):
        files = sorted((DATA.parent.parent / "data" / "energy").glob("*-instructions.json"))
        gpus = [json.loads(file.read_text())["gpu"]["name"] for file in files]
        self.assertEqual(gpus, ["NVIDIA H100 80GB HBM3", "NVIDIA H200"])
        listed = [
            line.split()[0]
            for line in self.energy("instructions", "--list").stdout.splitlines()[1:]
        ]
        names = collections.defaultdict(list)
        for row in self.built_in_rows():
            if (row["method"], row["operands"]) == ("saturated", "random") and row["energy_pj"]:
                names[row["gpu"], row["opt"]].append(row["instruction"])
        self.assertEqual(names, {(gpu, level): listed for gpu in gpus for level in "03"})

    def test_a_page_has_the_built_in_tables_of_other_kinds_of_gpu(self):
        table = json.loads((DATA / "formats" / "instructions-version-1.json").read_text())
        table["rows"] = [table["rows"][0] | {"method": "paper"}]  # Its column is not "random".
        for name, has_built_in in (("NVIDIA B200", True), ("NVIDIA H200", False)):
            table["gpu"]["name"] = name
            (self.folder / "own.json").write_text(json.dumps(table))
            page = self.show("own.json", "--html", "-").stdout
            self.assertEqual("NVIDIA H200, random" in page, has_built_in, name)
            self.assertIn("TITAN V", page)

    def test_a_saved_table_shows_as_it_did(self):
        done = self.energy("instructions", "--only", "fp64", "-o", "a.json", "--csv", "a.csv")
        self.assertRegex(done.stdout, r"fma.rn.f64 +(29|30)\.\d+ pJ")
        self.assertEqual(self.show("a.json", "--csv", "b.csv").stdout.count(" pJ"), 7)
        self.assertEqual((self.folder / "a.csv").read_text(), (self.folder / "b.csv").read_text())

    def test_the_papers_table_has_all_55_names_on_four_gpus(self):
        rows = [row for row in self.built_in_rows() if row["method"] == "paper"]
        self.assertEqual(len({row["gpu"] for row in rows}), 4)
        self.assertEqual(len({row["instruction"] for row in rows}), 55)
        volta = {
            row["instruction"]: float(row["energy_pj"])
            for row in rows
            if "TITAN V" in row["gpu"] and row["opt"] == "3"
        }
        self.assertAlmostEqual(volta["add.s32"], 1200)
        self.assertAlmostEqual(volta["div.rn.f32"], 5.04e6, delta=1e4)

    def test_the_page_keeps_the_methods_apart_and_names_stay_text(self):
        table = self.figures("instructions", "--only", "add.f32", "--method", "both")
        table["gpu"]["name"] = "=<script>\x1b[2J"
        (self.folder / "odd.json").write_text(json.dumps(table))
        done = self.show("odd.json", "--html", "page.html", "--csv", "rows.csv")
        self.assertNotIn("\x1b", done.stdout)
        self.assertIn("\n\"'=<script>", (self.folder / "rows.csv").read_text())
        full, single = (self.folder / "page.html").read_text().split("<h2>")[1:]
        self.assertNotIn("TITAN", full)
        self.assertIn("TITAN V", single)
        self.assertIn("=&#60;script&#62;", full)

    def test_a_table_of_version_1_still_opens_whole(self):
        path = DATA / "formats" / "instructions-version-1.json"
        shown = list(csv.DictReader(io.StringIO(self.show(path, "--csv", "-").stdout)))
        self.assertTrue(shown)
        for row, stored in zip(shown, json.loads(path.read_text())["rows"], strict=True):
            for key, value in stored.items():
                if isinstance(value, int | float):
                    self.assertEqual(float(row[key]), value, key)
                else:
                    self.assertEqual(row[key], value or "", key)

    def test_other_files_are_refused_with_the_cause(self):
        for content, message in (
            ('{"kind": "instruction_energy", "rows": [', "cut short"),
            ('{"kind": "power_calibration"}', "is not what `gpuwhy energy instructions` saves"),
            ('{"kind": "instruction_energy", "schema": 2}', "newer gpuwhy"),
        ):
            (self.folder / "bad.json").write_text(content)
            self.assert_refused(self.show("bad.json"), 1, message)


if __name__ == "__main__":
    unittest.main()
