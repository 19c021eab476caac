#pragma once

#include <atomic>
#include <gpuwhy/detail/bench/gpu.hpp>

namespace gpuwhy::bench::internal {

inline constexpr const char* kGatePtx = R"(
.version 6.0
.target sm_52
.address_size 64
.visible .entry gpuwhy_gate(.param .u64 shared, .param .u32 ticket, .param .u64 patience_ns, .param .u64 stamp) {
  .reg .pred %p;
  .reg .u32 %ticket, %opened, %sm;
  .reg .u64 %shared, %patience, %stamp, %begin, %now, %waited, %cycles;
  ld.param.u64 %shared, [shared];
  ld.param.u32 %ticket, [ticket];
  ld.param.u64 %patience, [patience_ns];
  ld.param.u64 %stamp, [stamp];
  mov.u64 %begin, %globaltimer;
again:
  ld.volatile.global.u32 %opened, [%shared];
  setp.ge.u32 %p, %opened, %ticket;
  @%p bra open;
  mov.u64 %now, %globaltimer;
  sub.u64 %waited, %now, %begin;
  setp.lt.u64 %p, %waited, %patience;
  @%p bra again;
  st.volatile.global.u32 [%shared+4], %ticket;
open:
  mov.u64 %now, %globaltimer;
  mov.u64 %cycles, %clock64;
  mov.u32 %sm, %smid;
  st.global.u64 [%stamp], %now;
  st.global.u64 [%stamp+8], %cycles;
  st.global.u32 [%stamp+16], %sm;
}
.visible .entry gpuwhy_pause(.param .u64 ns) {
  .reg .pred %p;
  .reg .u64 %end, %now;
  ld.param.u64 %end, [ns];
  mov.u64 %now, %globaltimer;
  add.u64 %end, %end, %now;
again:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %p, %now, %end;
  @%p bra again;
}
)";

/// Holds the stream while the host queues a sample, so that no launch delay is timed. It gives up
/// after a while: code that synchronises, or loads a module, waits for it.
class Gate {
 public:
  struct Stamp {
    std::uint64_t ns, cycles;
    std::uint32_t sm;
  };
  /// In pinned memory.
  struct Shared {
    volatile std::uint32_t opened, given_up;
    Stamp first, last;
  };

  explicit Gate(Gpu& gpu)
      : gpu_(gpu),
        kernel_(gpu.kernel(kGatePtx, "gpuwhy_gate")),
        pause_(gpu.kernel(kGatePtx, "gpuwhy_pause")) {
    void* memory = nullptr;
    check(driver().allocate_pinned(&memory, sizeof(Shared)), "pin memory");
    memory_ = own(memory, driver().release_pinned);
    shared_ = new (memory) Shared{};
  }

  void begin_round() {
    first_ticket_ = ticket_ + 1;
    launch(0, 0, shared_->first);
  }
  void close(double patience_s) { launch(++ticket_, patience_s, shared_->last); }
  void open() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    shared_->opened = ticket_;
  }

  /// Lets the GPU come to rest after a sweep, which nearly halves the scatter of short samples.
  void pause() const { gpu_.launch(pause_, 1, 1, std::uint64_t{3000}); }

  /// Waits for the round, and returns whether every gate in it held.
  bool end_round() {
    launch(0, 0, shared_->last);
    gpu_.wait();
    return shared_->given_up < first_ticket_;
  }

  /// The SM clock over the last round; NaN if its two stamps were taken on different SMs.
  double clock_mhz() const {
    const Stamp first = shared_->first, last = shared_->last;
    if (first.sm != last.sm || last.ns <= first.ns || last.cycles <= first.cycles)
      return kNotMeasured;
    return 1e3 * static_cast<double>(last.cycles - first.cycles) /
           static_cast<double>(last.ns - first.ns);
  }

 private:
  void launch(std::uint32_t ticket, double patience_s, Stamp& stamp) const {
    gpu_.launch(kernel_, 1, 1, shared_, ticket, static_cast<std::uint64_t>(patience_s * 1e9),
                &stamp);
  }

  Gpu& gpu_;
  cuda::Kernel kernel_;
  cuda::Kernel pause_;
  Owned<void*> memory_;
  Shared* shared_ = nullptr;
  std::uint32_t ticket_ = 0;
  std::uint32_t first_ticket_ = 1;
};

}  // namespace gpuwhy::bench::internal
