#include "capture/recorder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "capture/marks.hpp"
#include "support/scenario.hpp"

namespace gpuwhy {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Two GPUs in memory.
struct FakeGpus final : GpuSource {
  const std::vector<Device>& devices() const override { return described; }
  bool read(std::size_t /*device*/, bool /*last*/, Sample& sample) override {
    sample.readings = readings;
    return answering;
  }
  std::optional<std::vector<GpuProcess>> processes(std::size_t device) override {
    std::vector<GpuProcess> found;
    for (const int pid : pids[device]) found.push_back({pid});
    return found;
  }

  std::vector<Device> described = {h100("0"), h100("1")};
  std::array<std::vector<int>, 2> pids;
  Readings readings = work::fp32();
  bool answering = true;
};

/// A /proc in which process 10 is the command.
class FakeProc {
 public:
  explicit FakeProc(bool container = false) {
    folder_.write("self/ns/other", "");
    std::filesystem::create_symlink(container ? "pid:[4026532999]" : "pid:[4026531836]",
                                    folder_.path("self/ns/pid"));
    set(10, 1);
  }

  void set(int pid, int parent, double own_s = 0, double reaped_s = 0) const {
    const auto hertz = static_cast<double>(sysconf(_SC_CLK_TCK));
    folder_.write(fmt::format("{}/stat", pid),
                  fmt::format("{} (a) b) S {} 0 0 0 0 0 0 0 0 0 {} 0 {} 0 20\n", pid, parent,
                              own_s * hertz, reaped_s * hertz));
    folder_.write(fmt::format("{}/comm", pid), "python\n");
  }
  void give_badge(int pid) const {
    folder_.write(fmt::format("{}/environ", pid), std::string_view("A=1\0BADGE=x\0", 12));
  }
  void end(int pid) const { std::filesystem::remove_all(folder_.path(std::to_string(pid))); }
  ProcessTree tree() const { return {folder_.path(), 10, "BADGE=x"}; }

 private:
  TemporaryFolder folder_;
};

/// Records 3 s in which the GPUs have these processes, `before` being those ahead of the command.
Findings record(const FakeProc& proc, const std::array<std::vector<int>, 2>& pids,
                const std::vector<int>& before = {}) {
  FakeGpus gpus;
  gpus.pids[0] = before;
  Analyzer analyzer;
  Recorder recorder(gpus, {}, analyzer, 0);
  recorder.watch_command(proc.tree(), 0);
  gpus.pids = pids;
  for (int tick = 1; tick < 15; ++tick) recorder.sample(0.2 * tick);
  recorder.finish(3, {});
  return analyzer.finish();
}

TEST(Recorder, SaysSoIfTheClockIsLowerWhileCountersAreSampled) {
  const auto warnings = [](float sampled_mhz, unsigned reasons, int unsampled_ticks = 15) {
    FakeGpus gpus;
    Analyzer analyzer;
    Recorder recorder(gpus, {}, analyzer, 0);
    for (int tick = 1; tick < 30; ++tick) {
      const bool is_sampled = tick > unsampled_ticks;
      gpus.readings[Channel::kIssue] = is_sampled ? 5 : kMissing;
      gpus.readings[Channel::kSmClock] = is_sampled ? sampled_mhz : 1980;
      gpus.readings.set(Channel::kClockReasons, is_sampled ? reasons : 0);
      recorder.sample(0.2 * tick);
    }
    recorder.finish(6, {});
    return analyzer.finish().warnings;
  };
  EXPECT_THAT(warnings(1400, 0), ElementsAre(HasSubstr("lower clock while counters")));
  EXPECT_THAT(warnings(1400, 0, 0), ElementsAre(HasSubstr("under its boost clock")));
  EXPECT_THAT(warnings(1980, 0, 0), ElementsAre());
  EXPECT_THAT(warnings(1980, 0), ElementsAre());
  EXPECT_THAT(warnings(1400, clock_reason::kPowerCap), ElementsAre());
}

TEST(ProcessTree, AddsUpDescendantsLivingAndEnded) {
  const FakeProc proc;
  ProcessTree tree = proc.tree();
  EXPECT_FALSE(known(tree.update(0).cores));
  proc.set(10, 1, 1);
  proc.set(12, 10, 2);
  proc.set(11, 12, 1);
  proc.set(50, 1, 99);
  const CpuUse use = tree.update(2);
  EXPECT_FLOAT_EQ(use.cores, 2);
  EXPECT_FLOAT_EQ(use.busiest_process_cores, 1);
  proc.end(11);
  proc.set(12, 10, 2, 1.5);
  EXPECT_FLOAT_EQ(tree.update(3).cores, 0.5);
}

TEST(Sharing, TheCommandsOwnProcessesAreNoWarningEvenIfDetached) {
  const FakeProc proc;
  proc.set(11, 10);
  proc.set(12, 1);
  proc.give_badge(12);
  EXPECT_THAT(record(proc, {{{10, 11}, {12}}}).warnings, ElementsAre());
}

TEST(Sharing, AStrangerOnTheCommandsGpuIsNamed) {
  const FakeProc proc;
  proc.set(50, 1);
  EXPECT_THAT(record(proc, {{{10, 50}, {}}}).warnings,
              ElementsAre(HasSubstr("GPU 0 also ran process 50 (python)")));
}

TEST(Sharing, AStrangersOwnGpuIsSetAsideWithoutAWarning) {
  const FakeProc proc;
  proc.set(50, 1);
  const Findings findings = record(proc, {{{10}, {50}}});
  EXPECT_THAT(findings.warnings, ElementsAre());
  EXPECT_FALSE(findings.gpus[0].belongs_to_others);
  EXPECT_TRUE(findings.gpus[1].belongs_to_others);
}

TEST(Sharing, AContainersUnmatchedIdsAreTakenForTheCommands) {
  const FakeProc proc(true);
  proc.set(7000, 1);
  const Findings findings = record(proc, {{{7000}, {}}});
  EXPECT_THAT(findings.warnings, ElementsAre(HasSubstr("do not match this container's")));
  EXPECT_EQ(findings.gpus[0].phases.at(0).limiter(), Limiter::kCompute);
}

TEST(Sharing, InAContainerWhatCameFirstOrIsTooManyIsAStranger) {
  const FakeProc proc(true);
  proc.set(7000, 1);
  EXPECT_THAT(record(proc, {{{7000, 7001}, {}}}, {7000}).warnings,
              testing::Contains(HasSubstr("also ran process 7000, so")));
  EXPECT_THAT(record(proc, {{{7001, 7002}, {}}}).warnings,
              testing::Contains(HasSubstr("also ran another process")));
}

TEST(Recorder, AGpuThatVanishesAndReturnsLeavesAGapAndOneWarning) {
  FakeGpus gpus;
  Analyzer analyzer;
  Recorder recorder(gpus, {.interval_s = 0.2}, analyzer, 0);
  for (int tick = 1; tick < 100; ++tick) {
    gpus.answering = tick <= 25 || tick >= 75;
    recorder.sample(0.2 * tick);
  }
  recorder.finish(20, {});
  const Findings findings = analyzer.finish();
  EXPECT_THAT(findings.warnings, ElementsAre(HasSubstr("GPUs 0 and 1 stopped answering")));
  EXPECT_THAT(limiters(findings.gpus[0]),
              ElementsAre(Limiter::kCompute, Limiter::kUnknown, Limiter::kCompute));
  EXPECT_NEAR(findings.gpus[0].totals.energy_j, 10 * 635, 1);
}

/// A run of 6 s in which the GPUs do not answer between these times.
GpuFindings silent_between(double from_s, double to_s) {
  FakeGpus gpus;
  gpus.answering = from_s > 0;
  Analyzer analyzer;
  Recorder recorder(gpus, {.interval_s = 0.2}, analyzer, 0);
  for (int tick = 1; tick < 30; ++tick) {
    gpus.answering = 0.2 * tick < from_s || 0.2 * tick > to_s;
    recorder.sample(0.2 * tick);
  }
  recorder.finish(6, {});
  return analyzer.finish().gpus.at(0);
}

TEST(Recorder, SilenceAtEitherEndIsUnknownTimeWithoutEnergy) {
  const GpuFindings lost = silent_between(2.1, 9), late = silent_between(0, 3.9);
  EXPECT_THAT(limiters(lost), ElementsAre(Limiter::kCompute, Limiter::kUnknown));
  EXPECT_THAT(limiters(late), ElementsAre(Limiter::kUnknown, Limiter::kCompute));
  for (const GpuFindings* gpu : {&lost, &late}) {
    EXPECT_DOUBLE_EQ(gpu->totals.duration_s, 6);
    EXPECT_NEAR(gpu->totals.energy_j, 2 * 635, 1);
  }
}

TEST(Recorder, WorkThatRunsIntoSilenceIsNoStartUp) {
  const GpuFindings gpu = silent_between(1.5, 3.9);
  EXPECT_THAT(limiters(gpu), ElementsAre(Limiter::kCompute, Limiter::kUnknown, Limiter::kCompute));
  EXPECT_FALSE(gpu.phases.at(0).startup);
}

TEST(Recorder, DescribesAGpuAgainWhenItsLinkHasWidened) {
  FakeGpus gpus;
  gpus.described[0].pcie_peak_mib_s = kMissing;
  Collected sink;
  Recorder recorder(gpus, {.host = "node"}, sink, 0);
  gpus.described[0].pcie_peak_mib_s = 30'000;
  recorder.finish(1, {});
  EXPECT_EQ(sink.devices.at(0).pcie_peak_mib_s, 30'000);
  EXPECT_EQ(sink.devices[0].host, "node");
}

TEST(Marks, ALineCountsOnceItIsWhole) {
  MarksFile marks;
  const auto name_at = [&](double time_s) { return marks.take_new(time_s).value_or(Mark{}).name; };
  const Fd file(open(marks.path().c_str(), O_WRONLY | O_APPEND));
  write_all(file.get(), "epo");
  EXPECT_EQ(name_at(1), "");
  write_all(file.get(), "ch 1\r\n\n");
  EXPECT_EQ(name_at(2), "epoch 1");
  EXPECT_EQ(name_at(3), "");
  ASSERT_TRUE(append_mark(marks.path(), "two\nlines \xff"));
  EXPECT_EQ(name_at(4), "two lines \xEF\xBF\xBD");
  ASSERT_TRUE(append_mark(marks.path(), std::string(1'000'000, 'x')));
  EXPECT_EQ(name_at(5).size(), 256U);
}

}  // namespace
}  // namespace gpuwhy
