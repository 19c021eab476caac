"""Kernels against the card's peaks, from the sizes in a PyTorch trace."""

import json
import unittest

from harness import Case

from checks.made_up_trace import PRODUCT, MadeUpTrace

H100 = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "numSms": 132}
IMAGE, FILTER, OUTPUT = [8, 64, 56, 56], [128, 16, 3, 3], [8, 128, 28, 28]
SETTINGS = ["[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "4"]
HEADS = [2, 8, 1024, 64]
SQUARE = [8192, 8192]
MILLION = [1000, 1000]
APPLY = "void at::native::(anonymous namespace)::multi_tensor_apply_kernel"


def launch(made, length_us, kernel=PRODUCT, blocks=1000, **args):
    made.launch(length_us)
    made.events[-1]["name"] = kernel
    made.events[-1]["args"] |= {"grid": [blocks, 1, 1], **args}


def operator(made, name, sizes, **args):
    args = {"Input Dims": sizes, "Input type": ["c10::BFloat16"] * len(sizes)} | args
    return made.span("cpu_op", name if has_namespace(name) else f"aten::{name}", args)


def has_namespace(name):
    return "::" in name or name.startswith("triton_")


class RooflineCase(Case):
    def report(self, made, gpu=H100):
        (self.folder / "t.json").write_text(json.dumps(made.trace(deviceProperties=[gpu])))
        return self.explain("t.json")["gpus"][0]

    def gpu(self, name, sizes, length_us=1000, gpu=H100, kernel=PRODUCT, blocks=1000, **args):
        made = MadeUpTrace()
        with made.span("cpu_op", "aten::linear"), operator(made, name, sizes, **args):
            launch(made, length_us, kernel, blocks)
        return self.report(made, gpu)

    def kernel(self, *arguments, **options):
        return self.gpu(*arguments, **options)["kernels"][0]


class Devices(RooflineCase):
    def test_a_trace_that_describes_no_gpu_still_tells_its_sms(self):
        def row(blocks_per_sm, described=()):
            made = MadeUpTrace()
            launch(made, 100, "few_blocks", 16, **{"blocks per SM": blocks_per_sm})
            (self.folder / "t.json").write_text(json.dumps(made.trace(deviceProperties=described)))
            (found,) = self.explain("t.json")["gpus"][0]["kernels"]
            return found["sms"], found["limiter"]

        self.assertEqual(row(0.14814815), (108, "underfilled"))
        self.assertEqual(row(0.14814815, [H100]), (132, "underfilled"))
        for useless in 0, "inf", -1, 0.15:
            self.assertEqual(row(useless), (None, "unknown"))


class Demands(RooflineCase):
    def moved(self, name, sizes, values=(), **options):
        options = {"kernel": "pass", "Concrete Inputs": list(values)} | options
        return (self.kernel(name, sizes, **options)["roofline"] or {}).get("bytes")

    def test_flops_follow_from_the_sizes(self):
        gradients = ["", "", "", "[0]", *SETTINGS, "[True, True, False]"]
        for name, sizes, values, flops in (
            ("addmm", [[300], [100, 200], [200, 300], [], []], [], 12_000_000),
            ("bmm", [[4, 100, 200], [4, 200, 300]], [], 48_000_000),
            ("convolution", [IMAGE, FILTER, []], ["", "", "", *SETTINGS], 231_211_008),
            ("convolution_backward", [OUTPUT, IMAGE, FILTER], gradients, 462_422_016),
            ("_scaled_dot_product_flash_attention", [HEADS] * 3, [], 4_294_967_296),
            ("_scaled_dot_product_flash_attention_backward", [HEADS] * 4, [], 10_737_418_240),
        ):
            kernel = self.kernel(name, sizes, **{"Concrete Inputs": values})
            self.assertEqual(kernel["roofline"]["flops"], flops, name)

    def test_causal_attention_needs_half_the_time(self):
        def share_pct(flag):
            values = {"Concrete Inputs": ["", "", "", "0.", flag]}
            kernel = self.kernel("_scaled_dot_product_flash_attention", [HEADS] * 3, 10, **values)
            return kernel["roofline"]["compute_pct"]

        self.assertEqual((share_pct("False"), share_pct("True")), (43.4, 21.7))

    def test_an_expanded_tensor_is_read_once(self):
        strides = {"Input Strides": [[1000, 1], [0, 1]]}
        kernel = self.kernel("mul", [[500, 1000], [500, 1000]], **strides)
        self.assertEqual(kernel["roofline"]["bytes"], 2_002_000)

    def test_an_operator_reads_its_inputs_and_writes_its_output_once(self):
        for name, sizes, moved in (
            ("add_", [MILLION, MILLION, []], 6_000_000),
            ("mul", [[1000, 1], [1, 1000]], 2_004_000),
            ("mul", [MILLION, [], MILLION], 4_000_000),  # The last is `out=`.
            ("mm", [MILLION, MILLION, MILLION], 6_000_000),
            ("where", [MILLION, MILLION, MILLION], 8_000_000),
            ("lt", [MILLION, MILLION], 5_000_000),
            ("logical_not", [MILLION], 3_000_000),
            ("native_dropout", [MILLION, [], []], 5_000_000),
            ("sum", [MILLION, [], [], []], 2_000_000),
            ("avg_pool2d_backward", [[500, 500], MILLION], 2_500_000),
            ("_fused_rms_norm", [MILLION, [], [1000]], 4_000_000),
            ("_C::fused_add_rms_norm", [MILLION, MILLION, [1000], []], 8_000_000),
            ("mine::add", [MILLION, MILLION], None),
        ):
            self.assertEqual(self.moved(name, sizes), moved, name)

    def test_of_a_table_only_what_is_picked_is_read(self):
        table = [50_000, 100]
        self.assertEqual(self.moved("index_select", [table, [], [10]], ["", "0", ""]), 4020)
        self.assertEqual(self.moved("index_select", [table, [], [1]], ["", "-1", ""]), 200_002)
        self.assertEqual(self.moved("index_select", [[2, 100], [], [10]], ["", "0", ""]), 2420)
        self.assertIsNone(self.moved("index_select", [table, [], [10]], ["", "2", ""]))
        self.assertEqual(self.moved("gather", [table, [], [10, 100]]), 6000)

    def test_pooling_and_resizing_follow_their_settings(self):
        pool = ["", "[3, 3]", "[2, 2]", "[1, 1]", "[1, 1]", "False"]
        image, small = [2, 5, 100, 100], [2, 5, 50, 50]
        self.assertEqual(self.moved("max_pool2d_with_indices", [image], pool), 450_000)
        backward = [small, image, [], [], [], [], [], small]
        self.assertEqual(self.moved("max_pool2d_with_indices_backward", backward), 300_000)
        self.assertEqual(self.moved("upsample_nearest2d", [small], ["", "[100, 100]"]), 250_000)

    def test_a_compiled_kernel_touches_no_more_than_its_loops_reach(self):
        sizes = [[50_000, 1000], MILLION, []]
        self.assertEqual(self.moved("triton_poi_fused_0", sizes, ["", "", "1000000"]), 4_000_000)
        sizes, values = [MILLION, [1000], [], []], ["", "", "1000", "1000"]
        self.assertEqual(self.moved("triton_red_fused_sum_1", sizes, values), 2_002_000)
        self.assertIsNone(self.moved("triton_tem_fused_mm_2", sizes, values))
        self.assertIsNone(self.moved("triton_poi_fused_0", [MILLION]))

    def test_a_kernel_names_the_type_of_a_list(self):
        tensors = [[100, 10, 10, 10, 1, 1, 1, 1]] * 30
        for name, kernel, element_bytes in (
            ("cat", "CatArrayBatchedCopy<OpaqueType<2u>, unsigned int, 4, 64, 64>()", 4),
            ("cat", "CatArrayBatchedCopy<double, unsigned int, 2, 128, 1>()", 16),
            ("cat", "CatArrayBatchedCopy<bool, unsigned int, 2, 128, 1>()", 2),
            ("cat", "CatArrayBatchedCopy<__nv_bfloat16, unsigned int, 2, 128, 1>()", 4),
            ("cat", "CatArrayBatchedCopy<c10::Float8_e4m3fn, unsigned int, 2, 128, 1>()", 2),
            ("_foreach_sqrt", f"{APPLY}<Metadata<2>, UnaryOpFunctor<float, 2, 1, 1> >()", 8),
            ("_foreach_add_", f"{APPLY}<Metadata<2>, BinaryOpFunctor<c10::Half, 2, 2, 0> >()", 6),
            ("_foreach_norm", f"{APPLY}<Metadata<1>, LpNormFunctor<float, 1, 1, 0> >()", 4),
            ("_fused_adamw_", f"{APPLY}<Metadata<4>, FusedAdamMathFunctor<float, 4> >()", 28),
        ):
            moved = self.moved(name, [tensors, tensors, []], kernel=kernel)
            self.assertEqual(moved, 3_000_000 * element_bytes, kernel)
        self.assertIsNone(self.moved("cat", [tensors, []]))

    def test_without_its_sizes_a_list_has_at_least_the_full_chunks_of_its_grid(self):
        adam = "multi_tensor_apply_kernel<TensorListMetadata<4>, AdamFunctor<float>, float>()"
        for kernel, blocks, chunks in ((adam, 320, 284), (f"at::native::{adam}", 320, 68)):
            made = MadeUpTrace()
            made.linear(10, 1)
            launch(made, 200, kernel, blocks)
            moved = self.report(made)["kernels"][0]["roofline"]["bytes"]
            self.assertEqual(moved, chunks * 65_536 * 28)

    def test_both_gradients_of_a_convolution_cost_the_same(self):
        made = MadeUpTrace()
        values = {"Concrete Inputs": ["", "", "", "[0]", *SETTINGS, "[True, True, False]"]}
        with operator(made, "convolution_backward", [OUTPUT, IMAGE, FILTER], **values):
            launch(made, 300, "sm90_xmma_wgrad_bf16")
            launch(made, 100, "sm90_xmma_dgrad_bf16")
            launch(made, 50, "nchwToNhwcKernel")
            launch(made, 9, "sm90_xmma_wgrad_bf16_execute_split_k_kernel")
        flops = [(row["roofline"] or {}).get("flops") for row in self.report(made)["kernels"]]
        self.assertEqual(flops, [231_211_008, 231_211_008, None, None])

    def test_a_convolution_does_not_read_what_it_steps_over(self):
        values = ["", "", "", "[2, 2]", "[0, 0]", "[1, 1]", "False", "[0, 0]", "1"]
        moved = self.moved("convolution", [[1, 10, 100, 100], [10, 10, 1, 1], []], values)
        self.assertEqual(moved, 100_200)

    def test_each_pass_of_a_norm_has_its_own_bytes(self):
        made = MadeUpTrace()
        with operator(made, "native_batch_norm", [MILLION]):
            launch(made, 300, "batch_norm_collect_statistics_channels_last_kernel")
            launch(made, 200, "batch_norm_transform_input_channels_last_kernel")
            launch(made, 10, "batch_norm_update_stats")
        with operator(made, "native_layer_norm_backward", [MILLION] * 2):
            launch(made, 100, "layer_norm_grad_input_kernel")
            launch(made, 50, "GammaBetaBackwardCUDAKernel")
        moved = [(row["roofline"] or {}).get("bytes") for row in self.report(made)["kernels"]]
        self.assertEqual(moved, [2_000_000, 4_000_000, 6_000_000, 4_000_000, None])


class Peaks(RooflineCase):
    def share_pct(self, **options):
        return self.kernel("mm", [SQUARE] * 2, 8000, **options)["roofline"]["compute_pct"]

    def test_products_in_8_bits_have_twice_the_peak(self):
        kernels = (PRODUCT, "nvjet_qqtst_128x128", "sm90_xmma_gemm_e4m3bf16_e4m3f32")
        self.assertEqual([self.share_pct(kernel=name) for name in kernels], [13.9, 6.9, 6.9])

    def test_a_product_with_a_vector_runs_on_the_plain_units(self):
        kernel = "gemv2T_kernel_val<int, __nv_bfloat16, cublasGemvParams<__nv_bfloat16> >()"
        row = self.kernel("mm", [SQUARE, [8192, 1]], 50, kernel=kernel)
        self.assertEqual((row["limiter"], row["roofline"]["compute_pct"]), ("memory", 4.0))

    def test_a_board_is_known_by_its_chip_its_sms_and_its_memory(self):
        def board(sms, gib):
            return {"id": 0, "name": "NVIDIA A100-X9", "numSms": sms, "totalGlobalMem": gib << 30}

        self.assertEqual(self.share_pct(gpu=board(108, 40)), 44.1)
        self.assertIsNone(self.share_pct(gpu=board(124, 40)))
        self.assertIsNone(self.share_pct(gpu=board(108, 80)))  # Those differ in bandwidth.

    def test_a_few_products_of_an_unknown_type_leave_the_trace_its_share(self):
        def share_pct(sizes):
            made = MadeUpTrace()
            for kernel, inputs in ((PRODUCT, SQUARE), ("own_product", sizes)):
                with operator(made, "mm", [inputs] * 2):
                    launch(made, 1000, kernel)
            return self.report(made)["trace"]["roofline"]["compute_pct"]

        self.assertEqual((share_pct([64, 64]), share_pct(SQUARE)), (55.5, None))

    def test_an_unknown_card_or_operator_gets_no_verdict(self):
        other = self.kernel("mm", [[8192, 8192]] * 2, 1600, {**H100, "name": "Made-up GPU"})
        self.assertEqual((other["limiter"], other["roofline"]["compute_pct"]), ("unknown", None))
        self.assertIsNone(self.kernel("index_select", [[8192, 8192], [], [4]])["roofline"])


class Verdicts(RooflineCase):
    def test_the_verdict_is_the_peak_that_a_kernel_comes_near(self):
        square, column = [8192, 8192], [8192, 8]
        for sizes, length_us, limiter in (
            ([square, square], 1600, "compute"),
            ([square, column], 50, "memory"),
            ([square, square], 16_000, "unknown"),
            ([[64, 64], [64, 64]], 3, "latency"),
        ):
            self.assertEqual(self.kernel("mm", sizes, length_us)["limiter"], limiter)

    def test_the_trace_has_its_rate_and_its_share_of_the_peak(self):
        whole = self.gpu("mm", [[8192, 8192]] * 2, 1600)["trace"]["roofline"]
        self.assertEqual((round(whole["tflop_s"]), whole["compute_pct"]), (687, 69.5))
        text = " ".join(self.gpuwhy("explain", "t.json").stdout.split())
        self.assertIn("products reach 687 TFLOP/s, 69% of the peak", text)

    def test_memory_is_the_limit_from_where_ncu_draws_the_line(self):
        for length_us, share_pct, limiter in ((130, 62, "memory"), (140, 57, "unknown")):
            row = self.kernel("neg", [SQUARE], length_us)
            found = (round(row["roofline"]["memory_pct"]), row["limiter"])
            self.assertEqual(found, (share_pct, limiter))

    def test_near_both_peaks_both_stay_open(self):
        row = self.kernel("mm", [SQUARE, [8192, 320]], 66)
        self.assertEqual((row["limiter"], row["candidates"]), ("unknown", ["compute", "memory"]))

    def test_a_kernel_can_be_too_brief_for_the_sms_that_it_has(self):
        for name, sizes, length_us, blocks, limiter in (
            ("neg", [[2000, 2000]], 6, 1000, "latency"),  # At 80% of DRAM's bandwidth.
            ("mm", [MILLION] * 2, 12, 100, "latency"),
            ("mm", [MILLION] * 2, 12, 132, "unknown"),
            ("mm", [MILLION] * 2, 30, 100, "unknown"),
            ("mm", [MILLION] * 2, 30, 70, "underfilled"),
            ("neg", [SQUARE], 160, 70, "unknown"),
            ("neg", [SQUARE], 100, 70, "memory"),
        ):
            row = self.kernel(name, sizes, length_us, blocks=blocks)
            self.assertEqual(row["limiter"], limiter, (name, length_us, blocks))

    def test_a_librarys_product_is_held_to_the_clock_that_the_power_limit_allows(self):
        t4 = {"id": 0, "name": "Tesla T4", "numSms": 40}
        for gpu, kernel, length_us, share_pct, limiter in (
            (t4, "volta_sgemm", 400_000, 34, "compute"),
            (t4, "volta_sgemm", 650_000, 21, "unknown"),
            (t4, "own_sgemm", 400_000, 34, "unknown"),
            (H100, "volta_sgemm", 48_000, 34, "unknown"),
        ):
            row = self.kernel("mm", [SQUARE] * 2, length_us, gpu, kernel)
            found = (round(row["roofline"]["compute_pct"]), row["limiter"])
            self.assertEqual(found, (share_pct, limiter))

    def test_launches_of_another_limiter_have_a_row_apart(self):
        made = MadeUpTrace()
        for right, length_us in ((SQUARE, 1600), ([8192, 8], 50), (SQUARE, 1700), ([8192, 8], 52)):
            with operator(made, "mm", [SQUARE, right]):
                launch(made, length_us, blocks=right[1] * 20)
        keys = ("limiter", "calls", "time_us", "least_blocks")
        rows = [tuple(row[key] for key in keys) for row in self.report(made)["kernels"]]
        self.assertEqual(rows, [("compute", 2, 3300, 163_840), ("memory", 2, 102, 160)])

    def test_a_launch_without_an_operator_is_like_one_of_its_grid_and_length(self):
        made = MadeUpTrace()
        with operator(made, "mm", [SQUARE] * 2):
            launch(made, 1600)
        launch(made, 1600)
        launch(made, 1600, blocks=2000)
        launch(made, 800)
        rows = self.report(made)["kernels"]
        found = [(row["limiter"], row["time_us"]) for row in rows]
        self.assertEqual(found, [("compute", 3200), ("unknown", 2400)])
        self.assertEqual(rows[0]["roofline"]["flops"], 4 * 8192**3)

    def test_a_very_brief_kernel_needs_no_sizes_of_its_own(self):
        made = MadeUpTrace()
        made.linear(100, 1)
        launch(made, 6, "longer")
        launch(made, 3, "brief")
        launch(made, 2, "brief_on_few_sms", blocks=80)
        limiters = [row["limiter"] for row in self.report(made)["kernels"][1:]]
        self.assertEqual(limiters, ["unknown", "latency", "underfilled"])


class Instructions(RooflineCase):
    STRIDED = (
        "void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl_nocast<F> >()"
    )
    HEADS = (8, 16, 1024, 128)
    PLAIN, TURNED = (2_097_152, 131_072, 128, 1), (2_097_152, 128, 2048, 1)

    def row(self, name, sizes, length_us, kernel, blocks, threads, **args):
        made = MadeUpTrace()
        with operator(made, name, sizes, **args):
            launch(made, length_us, kernel, blocks, block=[threads, 1, 1])
        return self.report(made)["kernels"][0]

    def strided(self, name, sizes, strides, length_us=50):
        given = {"Input Strides": strides} if strides else {}
        return self.row(name, sizes, length_us, self.STRIDED, 32768, 128, **given)

    def test_an_element_costs_more_for_each_axis_that_cannot_be_merged(self):
        for name, sizes, strides, instructions in (
            ("copy_", [self.HEADS] * 2, [self.PLAIN, self.TURNED], 66),
            ("neg", [self.HEADS], [self.TURNED], 33),
            ("mul", [self.HEADS, [1024, 128]], [self.TURNED, [128, 1]], 83),
            ("mul", [self.HEADS, [1024, 128]], [self.PLAIN, [128, 1]], 56),
            ("add", [[128], self.HEADS], None, 56),
            ("add", [self.HEADS, [8, 1, 1024, 1]], None, 83),
        ):
            peak = 50e-6 * 132 * 128 * 1980e6
            found = self.strided(name, sizes, strides)["roofline"]["issue_pct"]
            self.assertAlmostEqual(found, 100 * instructions * 2**24 / peak, delta=0.1, msg=sizes)

    def test_near_the_rate_of_issue_they_are_the_limit(self):
        copy = ("copy_", [self.HEADS] * 2, [self.PLAIN, self.TURNED])
        row = self.strided(*copy, length_us=48)
        self.assertEqual(row["limiter"], "compute")
        self.assertIn("69% of the instructions", row["evidence"])
        self.assertIn("torch.compile", row["advice"])
        self.assertEqual(self.strided(*copy, length_us=60)["limiter"], "unknown")

    def test_a_softmax_of_short_rows_spends_them_on_its_reductions(self):
        kernel = "void at::native::cunn_SoftMaxForward<8, c10::BFloat16, float, Epilogue>()"
        row = self.row("_softmax", [[20_000, 3001]], 380, kernel, 20_000, 1024)
        self.assertEqual((row["limiter"], round(row["roofline"]["memory_pct"])), ("compute", 19))
        other = self.row("_softmax", [[20_000, 3001]], 380, "own_softmax", 20_000, 1024)
        self.assertEqual((other["limiter"], other["roofline"]["issue_pct"]), ("unknown", None))

    def test_a_product_that_loads_single_elements_is_held_up_by_l1(self):
        def product(alignment, blocks=1000):
            kernel = f"cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align{alignment}"
            return self.kernel("mm", [[4097, 4097]] * 2, 1200, kernel=kernel, blocks=blocks)

        row = product(1)
        self.assertEqual((row["limiter"], row["headroom_pct"]), ("memory", None))
        self.assertIn("fills L1", row["evidence"])
        self.assertIn("multiples of 8", row["advice"])
        self.assertEqual({product(8)["limiter"], product(1, blocks=120)["limiter"]}, {"unknown"})


if __name__ == "__main__":
    unittest.main()
