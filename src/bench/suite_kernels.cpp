#include "bench/suite_kernels.hpp"

#include <fmt/format.h>

namespace gpuwhy::bench {
namespace {

std::string header(std::string_view version, std::string_view target) {
  return fmt::format(".version {}\n.target {}\n.address_size 64\n", version, target);
}

/// `line` for each number below `count`, which stands where it has "{0}".
std::string each(int count, std::string_view line) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(line), i);
  return text;
}

/// "{%x8, %x9, ...}".
std::string registers(std::string_view name, int first, int count) {
  std::string text;
  for (int i = 0; i < count; ++i)
    text += fmt::format("{}%{}{}", i == 0 ? "{" : ", ", name, first + i);
  return text + "}";
}

/// A thread has two vectors, 4 KiB apart. `ending` follows the loads of `inputs` arrays into %b and
/// %c.
std::string memory_kernel(std::string_view name, int inputs, std::string_view ending) {
  std::string loads;
  for (const char array : std::string_view("bc").substr(0, inputs)) {
    for (const int half : {0, 1}) {
      loads += fmt::format("  @%in{} ld.global.v4.f32 {}, [%at_{}+{}];\n", half,
                           registers({&array, 1}, 4 * half, 4), array, 4096 * half);
    }
  }
  return fmt::format(R"(
.visible .entry bench_{}(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 vectors) {{
  .reg .pred %in<2>, %never;
  .reg .u32 %block, %thread;
  .reg .u64 %index, %vectors, %at_a, %at_b, %at_c;
  .reg .f32 %b<8>, %c<8>, %sum;
  ld.param.u64 %at_a, [a];  ld.param.u64 %at_b, [b];  ld.param.u64 %at_c, [c];
  ld.param.u64 %vectors, [vectors];
  mov.u32 %block, %ctaid.x;  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %index, %thread;
  mad.wide.u32 %index, %block, {}, %index;
  mad.lo.u64 %at_a, %index, 16, %at_a;  mad.lo.u64 %at_b, %index, 16, %at_b;  mad.lo.u64 %at_c, %index, 16, %at_c;
  setp.lt.u64 %in0, %index, %vectors;
  add.u64 %index, %index, {};
  setp.lt.u64 %in1, %index, %vectors;
  mov.f32 %sum, 0.0;
{}{}{}}}
)",
                     name, kVectorsPerBlock, kSuiteThreads,
                     each(8, "  mov.f32 %b{0}, {0}.5;  mov.f32 %c{0}, 0.0;\n"), loads, ending);
}

/// Runs `round` as often as asked, and then stores the sum of %x0 to %x(sums - 1).
std::string looped(std::string_view type, int sums, std::string_view start,
                   std::string_view round) {
  return fmt::format(
      R"(
.visible .entry bench_arithmetic(.param .u64 result, .param .u32 rounds) {{
  .reg .pred %more;
  .reg .u32 %left, %thread;
  .reg .u64 %result;
  .reg .{0} %seed, %sum, %x<{1}>;
  ld.param.u64 %result, [result];
  ld.param.u32 %left, [rounds];
  mov.u32 %thread, %tid.x;
  cvt{2}.{0}.u32 %seed, %thread;
{3}{4}again:
{5}  sub.u32 %left, %left, 1;
  setp.ne.u32 %more, %left, 0;
  @%more bra again;
  mov.{0} %sum, %seed;
{6}  st.global.{0} [%result], %sum;
}}
)",
      type, sums, type == "s32" ? "" : ".rn",
      // Unlike starts keep the compiler from merging the chains.
      each(sums,
           fmt::format("  add.{0} %x{{0}}, %seed, {{0}}{1};\n", type, type == "s32" ? "" : ".0")),
      start, round, each(sums, fmt::format("  add.{} %sum, %sum, %x{{0}};\n", type)));
}

constexpr std::string_view kHalfOperands = R"(  .reg .b32 %a<8>;
  // Two FP16 numbers near 0.01 in each.
  add.u32 %a0, %thread, 0x21002100;  add.u32 %a1, %a0, 1;  add.u32 %a2, %a0, 2;  add.u32 %a3, %a0, 3;
  add.u32 %a4, %a0, 4;  add.u32 %a5, %a0, 5;  add.u32 %a6, %a0, 6;  add.u32 %a7, %a0, 7;
)";

ArithmeticKernel warp_group_kernel() {
  // B is 16 x 256 halves in tiles of 128 bytes: the next along K is 128 bytes on, along N 256.
  const std::string start = std::string(kHalfOperands) + R"(  .shared .align 128 .b8 tile[8192];
  .reg .u32 %at;
  .reg .u64 %b;
  .reg .pred %add;
  mov.u32 %at, tile;
  bfe.u32 %at, %at, 4, 14;
  cvt.u64.u32 %b, %at;
  or.b64 %b, %b, 0x0000001000080000;
  mov.u32 %at, tile;
  mad.lo.u32 %at, %thread, 32, %at;
  st.shared.v4.b32 [%at], {%a0, %a1, %a2, %a3};
  st.shared.v4.b32 [%at+16], {%a4, %a5, %a6, %a7};
  fence.proxy.async.shared::cta;
  bar.sync 0;
  setp.ne.u32 %add, %left, 0;
)";
  constexpr int kProducts = 16;
  std::string round = "  wgmma.fence.sync.aligned;\n";
  for (int i = 0; i < kProducts; ++i) {
    round += fmt::format(
        "  wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {}, {}, %b, %add, 1, 1, 0;\n",
        registers("x", 0, 128), registers("a", 0, 4));
  }
  round += "  wgmma.commit_group.sync.aligned;\n  wgmma.wait_group.sync.aligned 0;\n";
  return {header("8.0", "sm_90a") + looped("f32", 128, start, round),
          kSuiteThreads / 128.0 * kProducts * 2 * 64 * 256 * 16, 1};
}

ArithmeticKernel warp_kernel() {
  constexpr int kChains = 4, kSteps = 8;
  std::string round;
  for (int i = 0; i < kChains * kSteps; ++i) {
    round += fmt::format("  wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32 {0}, {1}, {1}, {0};\n",
                         registers("x", 8 * (i % kChains), 8), registers("a", 0, 8));
  }
  return {header("6.3", "sm_70") + looped("f32", 8 * kChains, kHalfOperands, round),
          kSuiteThreads / 32.0 * kChains * kSteps * 2 * 16 * 16 * 16, 2};
}

}  // namespace

const std::string& memory_ptx() {
  static const std::string ptx = [] {
    const std::string store = fmt::format(
        "  @%in0 st.global.v4.f32 [%at_a], {};\n  @%in1 st.global.v4.f32 [%at_a+4096], {};\n",
        registers("b", 0, 4), registers("b", 4, 4));
    const std::string keep =
        each(8, "  add.f32 %sum, %sum, %b{0};\n") +
        "  setp.lt.f32 %never, %sum, -1.0;\n  @%never st.global.f32 [%at_b], %sum;\n";
    return header("6.0", "sm_52") + memory_kernel("fill", 0, store) +
           memory_kernel("read", 1, keep) + memory_kernel("copy", 1, store) +
           memory_kernel("triad", 2, each(8, "  fma.rn.f32 %b{0}, %c{0}, 3.0, %b{0};\n") + store) +
           ".visible .entry bench_empty() { ret; }\n";
  }();
  return ptx;
}

ArithmeticKernel multiply_add_kernel(const std::string& type) {
  constexpr int kChains = 8, kSteps = 32;
  // A square, since steps that are linear in whole numbers could be folded into one.
  const std::string step =
      type == "s32" ? each(kChains, "  mad.lo.s32 %x{0}, %x{0}, %x{0}, 12345;\n")
                    : each(kChains, "  fma.rn." + type + " %x{0}, %x{0}, %x{0}, -1.9;\n");
  const std::string start =
      type == "s32" ? "" : each(kChains, "  mul." + type + " %x{0}, %x{0}, 0.003;\n");
  return {header("6.0", "sm_52") + looped(type, kChains, start, each(kSteps, step)),
          2.0 * kSuiteThreads * kChains * kSteps, 4};
}

ArithmeticKernel tensor_kernel(bool hopper) { return hopper ? warp_group_kernel() : warp_kernel(); }

}  // namespace gpuwhy::bench
