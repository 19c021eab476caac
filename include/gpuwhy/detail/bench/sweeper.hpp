#pragma once

#include <gpuwhy/detail/bench/gpu.hpp>

namespace gpuwhy::bench::internal {

// A block takes 16 KiB. Of every eight blocks, `writers` write it and the others read it.
inline constexpr const char* kSweepPtx = R"(
.version 6.0
.target sm_52
.address_size 64
.visible .entry gpuwhy_sweep(.param .u64 data, .param .u32 writers) {
  .reg .pred %p;
  .reg .u32 %block, %thread, %writers, %turn, %x<16>;
  .reg .u64 %at;
  ld.param.u64 %at, [data];
  ld.param.u32 %writers, [writers];
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mad.wide.u32 %at, %block, 16384, %at;
  mad.wide.u32 %at, %thread, 16, %at;
  and.b32 %turn, %block, 7;
  setp.ge.u32 %p, %turn, %writers;
  @%p bra read;
  mul.lo.u32 %x0, %thread, 0x9E3779B1;
  mad.lo.u32 %x1, %block, 0x85EBCA6B, %x0;
  mul.lo.u32 %x2, %x1, %x0;
  mul.lo.u32 %x3, %x1, %x1;
  st.global.v4.u32 [%at], {%x0, %x1, %x2, %x3};
  st.global.v4.u32 [%at+4096], {%x0, %x1, %x2, %x3};
  st.global.v4.u32 [%at+8192], {%x0, %x1, %x2, %x3};
  st.global.v4.u32 [%at+12288], {%x0, %x1, %x2, %x3};
  ret;
read:
  ld.global.cg.v4.u32 {%x0, %x1, %x2, %x3}, [%at];
  ld.global.cg.v4.u32 {%x4, %x5, %x6, %x7}, [%at+4096];
  ld.global.cg.v4.u32 {%x8, %x9, %x10, %x11}, [%at+8192];
  ld.global.cg.v4.u32 {%x12, %x13, %x14, %x15}, [%at+12288];
  lop3.b32 %x0, %x0, %x1, %x2, 0x96;    lop3.b32 %x0, %x0, %x3, %x4, 0x96;
  lop3.b32 %x0, %x0, %x5, %x6, 0x96;    lop3.b32 %x0, %x0, %x7, %x8, 0x96;
  lop3.b32 %x0, %x0, %x9, %x10, 0x96;   lop3.b32 %x0, %x0, %x11, %x12, 0x96;
  lop3.b32 %x0, %x0, %x13, %x14, 0x96;  xor.b32 %x0, %x0, %x15;
  // The four vectors are alike, so this never holds; the compiler cannot know.
  setp.eq.u32 %p, %x0, 1;
  @%p st.global.u32 [%at], %x0;
}
)";

/// Puts L2 into a known state, by passing over scratch memory that is larger.
class Sweeper {
 public:
  static constexpr unsigned kAllWrite = 8;

  explicit Sweeper(Gpu& gpu)
      : gpu_(gpu),
        kernel_(gpu.kernel(kSweepPtx, "gpuwhy_sweep")),
        l2_blocks_(std::max<std::size_t>(gpu.device().l2_bytes / kBlockBytes, 64)),
        half_blocks_(kSweepL2s * l2_blocks_ + most_extra_blocks()),
        scratch_(gpu.allocate((2 * half_blocks_ + l2_blocks_ / 4) * kBlockBytes)) {}

  /// Changes the length of the sweeps to come. Events are stamped on a beat of about a microsecond,
  /// to which samples of one length would lock.
  void vary_length() {
    random_ = random_ * 1664525U + 1013904223U;
    extra_blocks_ = (random_ >> 8) % most_extra_blocks();
  }

  /// Leaves nothing dirty and nothing of the user's. Twice L2 would miss a little of both.
  void read() { pass(kSweepL2s, 0); }

  /// Traffic of which `writers` eighths are writes.
  void churn(unsigned writers) { pass(2, writers); }

  /// What NVBench does before a sample.
  void flush_by_memset() const { gpu_.set_bytes(*scratch_, 0, l2_blocks_ * kBlockBytes); }

  /// Writes L2's size over `divisor`, which is at least 4. So little stays in L2 whole.
  void fill(std::size_t divisor) const {
    gpu_.launch(kernel_, l2_blocks_ / divisor, 256, *scratch_ + 2 * half_blocks_ * kBlockBytes,
                kAllWrite);
  }
  double fill_bytes(std::size_t divisor) const { return bytes_in(l2_blocks_ / divisor); }

  /// A kernel that leaves the cache as it is.
  void read_one_block() const {
    gpu_.launch(kernel_, 1, 256, *scratch_ + 2 * half_blocks_ * kBlockBytes, 0U);
  }

  double mean_read_bytes() const {
    return bytes_in(kSweepL2s * l2_blocks_ + most_extra_blocks() / 2);
  }

 private:
  static constexpr std::size_t kBlockBytes = 16384;
  static constexpr std::size_t kSweepL2s = 3;

  static double bytes_in(std::size_t blocks) { return static_cast<double>(blocks * kBlockBytes); }
  std::size_t most_extra_blocks() const { return l2_blocks_ / 8; }

  // The halves take turns, so that a pass never finds its own lines cached.
  void pass(std::size_t l2s, unsigned writers) {
    second_half_ = !second_half_;
    const cuda::Address start = *scratch_ + (second_half_ ? half_blocks_ * kBlockBytes : 0);
    gpu_.launch(kernel_, l2s * l2_blocks_ + extra_blocks_, 256, start, writers);
  }

  Gpu& gpu_;
  cuda::Kernel kernel_;
  std::size_t l2_blocks_;
  std::size_t half_blocks_;
  Owned<cuda::Address> scratch_;
  std::size_t extra_blocks_ = 0;
  std::uint32_t random_ = 1;
  bool second_half_ = false;
};

}  // namespace gpuwhy::bench::internal
