"""Headroom and joules of kernels and lines, in real recordings of `--counters`."""

import json
import unittest

from harness import DATA, Case

COUNTERS = DATA / "counters"


def joules(rows):
    return sum(row["energy_j"] for row in rows)


class KernelCosts(Case):
    def test_each_kernel_has_the_limit_that_it_was_built_for(self):
        [gpu] = self.explain(COUNTERS / "h100" / "own.gpuwhy")["gpus"]
        rows = [row for row in gpu["kernels"] if row["calls"] > 100]
        self.assertEqual(
            {row["name"]: (row["limiter"], row["nearest_limit"]) for row in rows[:11]},
            {
                "fp32_map": ("compute", "fp32_pct"),
                "fp64_map": ("compute", "fp64_pct"),
                "shift_bits": ("compute", "integer_pct"),
                "sines": ("compute", "special_pct"),
                "tile_products": ("compute", "tensor_pct"),
                "copy_dram": ("memory", "dram_pct"),
                "read_l2": ("memory", "l2_pct"),
                "read_l1": ("memory", "l1_pct"),
                "read_shared": ("memory", "shared_pct"),
                "chase": ("latency", "dram_pct"),
                "few_blocks": ("underfilled", "fp32_pct"),
            },
        )
        self.assertEqual(gpu["limiter"], "mixed")

    def test_the_kernels_joules_add_up_to_those_of_the_work(self):
        [gpu] = self.explain(COUNTERS / "h100" / "resnet50.gpuwhy")["gpus"]
        work = [phase for phase in gpu["phases"] if phase["limiter"] != "idle"]
        self.assertAlmostEqual(joules(gpu["kernels"] + gpu["copies"]) / joules(work), 1, delta=0.01)

    def test_the_lines_joules_add_up_to_the_steps(self):
        report = self.explain(COUNTERS / "lines.gpuwhy")
        self.assertAlmostEqual(joules(report["lines"]), report["steps"]["energy_j"], delta=0.01)
        self.assertGreater(min(line["energy_j"] for line in report["lines"][:2]), 0.5)

    def test_a_step_that_the_gpu_fills_gains_a_kernels_whole_headroom(self):
        report = self.explain(COUNTERS / "lines.gpuwhy")
        for row in report["gpus"][0]["kernels"][1:6:3]:
            in_step_ms = row["share_pct"] / 100 * report["steps"]["split_ms"]["compute"]
            self.assertEqual(row["limiter"], "latency")
            self.assertAlmostEqual(
                row["step_gain_ms"], in_step_ms * row["headroom_pct"] / 100, delta=0.04
            )

    def test_a_stalled_kernels_range_holds_what_its_mended_twin_saved(self):
        loss = self.explain(COUNTERS / "cupy_thin_grid.gpuwhy")["losses"][0]
        self.assertEqual((loss["kind"], loss["line"]), ("slow_kernel", 16))
        saved_pct = 100 * (1 - 0.513 / 1.117)  # The twins' steps, in ms.
        self.assertTrue(loss["low_pct"] < saved_pct < loss["high_pct"], loss)

    def test_without_counters_no_kernel_or_line_has_joules(self):
        report = self.explain(DATA / "formats" / "version-1-lines.gpuwhy")
        rows = report["lines"] + report["gpus"][0]["kernels"]
        self.assertEqual({row["energy_j"] for row in rows}, {None})

    def test_work_in_a_cache_or_in_special_functions_is_no_latency(self):
        [gpu] = self.explain(COUNTERS / "energy-h200" / "alone.gpuwhy")["gpus"]
        work = [(p["limiter"], p["evidence"]) for p in gpu["phases"] if p["limiter"] != "idle"]
        self.assertEqual(
            work[4:6],
            [("memory", "L2 86%, DRAM 0%"), ("compute", "special functions 99%, DRAM 0%")],
        )

    def test_fit_goes_kernel_by_kernel_to_the_h200s_real_speed(self):
        # Steps a second: of an H200, and of the recorded H100.
        for name, real in (("resnet50", 18.169 / 15.32), ("transformer", 69.093 / 62.47)):
            done = self.gpuwhy(
                "fit", COUNTERS / "h100" / f"{name}.gpuwhy", "--gpu", "H200 SXM", "--json"
            )
            [target] = json.loads(done.stdout)["predictions"]
            self.assertAlmostEqual(target["speedup"] / real, 1, delta=0.03)
            self.assertIn("kernel by kernel", target["reason"])


if __name__ == "__main__":
    unittest.main()
