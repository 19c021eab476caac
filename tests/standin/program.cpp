// A CUDA program for the stand-in driver. Its arguments are steps, done in order:
//
//   launch COUNT BLOCKS MICROSECONDS    and waits for them      device N    for later launches
//   copy BYTES                          from pageable memory    push NAME, pop    NVTX ranges
//   fork     the child does the steps up to "join", and leaves by _exit
//   profile  asks for CUPTI's slot, and prints the answer       close    all files from 3 on
//   kill     itself, once the tracer has had time to write          die      at once

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "cuda/nvtx.hpp"
#include "standin/cuda.hpp"

namespace {

namespace nvtx = gpuwhy::nvtx;

std::array<void (*)(), 16> core_functions{};

int slots_of(int module, nvtx::Slot** slots, unsigned* count) {
  static std::array<nvtx::Slot, 16> table;
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = &core_functions[i];
  *slots = table.data();
  *count = table.size();
  return module == nvtx::kCoreModule ? 1 : 0;
}

/// Loads the tool at the first call, as NVTX does.
template <class... Arguments>
void call_nvtx(nvtx::CoreSlot slot, Arguments... arguments) {
  static const nvtx::Callbacks callbacks{sizeof callbacks, slots_of};
  const char* path = std::getenv("NVTX_INJECTION64_PATH");
  if (core_functions[slot] == nullptr && path != nullptr) {
    // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): as NVTX does
    gpuwhy::cupti::Function<nvtx::GetExport>(dlopen(path, RTLD_LAZY), {"InitializeInjectionNvtx2"})(
        [](std::uint32_t) -> const void* { return &callbacks; });
  }
  if (core_functions[slot] != nullptr)
    reinterpret_cast<int (*)(Arguments...)>(core_functions[slot])(arguments...);
}

#ifdef __SANITIZE_ADDRESS__
constexpr bool kHasAsan = true;
#else
constexpr bool kHasAsan = false;
#endif

bool other_threads_sleep() {
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string id, name, state;
    std::ifstream(thread.path() / "stat") >> id >> name >> state;
    // The tracer's thread takes its name once it has started.
    if (id != std::to_string(getpid()) && (name != "(gpuwhy-tracer)" || state != "S")) return false;
  }
  return true;
}

/// Unlike glibc's allocator, ASan's stays locked in the child if another thread was inside it.
pid_t fork_safely() {
  while (kHasAsan && !other_threads_sleep())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return fork();
}

}  // namespace

int main(int argc, char** argv) {
  std::deque<std::string> words(argv + 1, argv + argc);
  const auto next = [&] {
    std::string word = words.front();
    words.pop_front();
    return word;
  };
  const auto number = [&] {
    return static_cast<std::uint32_t>(std::strtoul(next().c_str(), nullptr, 10));
  };
  std::uint32_t device = 0;
  while (!words.empty()) {
    const std::string step = next();
    if (step == "launch" || step == "copy") cuInit(0);
    if (step == "launch") {
      const std::array<std::uint32_t, 3> sizes = {number(), number(), number()};
      for (std::uint32_t i = 0; i < sizes[0]; ++i)
        standin::submit({.name = "_ZN4work5scaleIfEEvPT_",
                         .blocks = sizes[1],
                         .threads = 1024,
                         .device = device},
                        1000ULL * sizes[2]);
      cuCtxSynchronize();
    }
    if (step == "copy")
      standin::submit({.kind = gpuwhy::cupti::kCopyActivity, .bytes = number(), .pageable = true},
                      1'000'000);
    if (step == "device") device = number();
    if (step == "push") call_nvtx(nvtx::kPushText, next().c_str());
    if (step == "pop") call_nvtx(nvtx::kPop);
    if (step == "join") _exit(0);
    if (step == "fork" && fork_safely() > 0) {
      wait(nullptr);
      while (next() != "join") {
      }
    }
    if (void* subscriber = nullptr; step == "profile")
      std::printf("%d\n", cuptiSubscribe(&subscriber, nullptr, nullptr));
    for (int file = 3; step == "close" && file < 256; ++file) close(file);
    if (step == "kill") std::this_thread::sleep_for(std::chrono::seconds(2));
    if (step == "kill" || step == "die") std::raise(SIGKILL);
  }
}
