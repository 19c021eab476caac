// Every log here is constructed.

#include <fmt/format.h>

#include "support/fixtures.hpp"

namespace gpuwhy {
namespace {

using enum Channel;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<double> steps_s(const std::vector<Sample>& samples) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < samples.size(); ++i)
    steps.push_back(samples[i].unix_s - samples[i - 1].unix_s);
  return steps;
}

std::string stamped(std::initializer_list<const char*> stamps) {
  std::string log = "timestamp, power.draw [W]\n";
  for (const char* stamp : stamps) log += fmt::format("{}, 100.00 W\n", stamp);
  return log;
}

TEST(SmiCsv, ReadsCanonicalNamesAliasesAndEitherWayWithUnits) {
  const ScopedVariable zone("TZ", "UTC");
  for (const char* log :
       {"timestamp, index, name, power.draw [W], clocks.current.sm [MHz], "
        "clocks_event_reasons.active\n"
        "2026/12/25 09:40:10.680, 3, Tesla T4, 69.50 W, 660 MHz, 0x0000000000000024\n",
        "\xEF\xBB\xBFpod,Timestamp,gpu_name,index,clocks.sm,power.draw.average,clocks_throttle_"
        "reasons.sw_power_cap,"
        "clocks_throttle_reasons.sw_thermal_slowdown\r\nx,2026-12-25 09:40:10.68,Tesla "
        "T4,3,660,69.5,Active,Active"}) {
    const Collected read = import_text(log);
    const Sample& sample = read.samples.at(0).at(0);
    EXPECT_EQ(read.source.format, "nvidia-smi-csv");
    EXPECT_EQ(read.devices[0].id + read.devices[0].name, "3Tesla T4");
    EXPECT_DOUBLE_EQ(sample.unix_s, 1798191610.68);
    EXPECT_THAT((std::array{sample.readings[kPower], sample.readings[kSmClock],
                            sample.readings[kClockReasons]}),
                ElementsAre(69.5, 660, 0x24));
  }
}

TEST(SmiCsv, MissingValuesAndSentinelsAreMissingAndSkipNoRow) {
  const Collected read = import_text(
      "power.draw [W], utilization.gpu [%], utilization.memory [%], memory.used [MiB], "
      "temperature.gpu\n"
      "[Not Supported], 9223372036854775794 %, 0 %, [N/A], N/A\n");
  EXPECT_TRUE(std::ranges::none_of(read.samples.at(0).at(0).readings.values, known));
  EXPECT_EQ(read.ending.skipped_rows, 0U);
}

TEST(SmiCsv, CountsUnreadableRowsButNotTitlesHeadersOrBlanks) {
  const std::string header = "utilization.gpu [%], power.draw [W]\n";
  const Collected read = import_text("My run\n" + header + "1 %, 50.00 W\n\n, \n" + header +
                                     std::string(2'000'000, '\0') +
                                     "2 %, 50.00 W\n3 %\nx, y\n4 %, 50.00 W, 7\n5 %, 50");
  EXPECT_EQ(read.samples.at(0).size(), 2U);
  EXPECT_EQ(read.ending.skipped_rows, 4U);
}

TEST(SmiCsv, TellsGpusApartByIndexOrBusIdAndPutsThemInOrder) {
  const auto ids = [](const char* log) {
    std::vector<std::string> found;
    for (const GpuFindings& gpu : explain_text(log).gpus) found.push_back(gpu.device.id);
    return found;
  };
  EXPECT_THAT(ids("index, power.draw\n10, 1\n2, 1\n10, 1\n"), ElementsAre("2", "10"));
  EXPECT_THAT(ids("pci.bus_id, power.draw\n00000000:B1:00.0, 1\n00000000:0A:00.0, 1\n"),
              ElementsAre("00000000:0A:00.0", "00000000:B1:00.0"));
}

TEST(SmiCsv, TellsUnnamedGpusApartByTheirPlaceInTheSweep) {
  std::string log = "timestamp, power.draw [W]\n";
  for (int row = 0; row < 4 * 9; ++row)
    log += fmt::format("2026/01/01 00:00:0{}.0{}0, {} W\n", row / 4, row % 4, 100 + row % 4);
  const Findings findings = explain_text(log);
  ASSERT_EQ(findings.gpus.size(), 4U);
  EXPECT_NEAR(findings.gpus[3].totals.energy_j, 8 * 103, 0.01);
}

TEST(LogTimes, DaylightSavingAddsAndRemovesNoTime) {
  const ScopedVariable zone("TZ", "CET-1CEST,M3.5.0,M10.5.0/3");
  EXPECT_THAT(
      steps_s(import_text(stamped({"2026/03/29 01:59:59", "2026/03/29 03:00:00"})).samples[0]),
      ElementsAre(1));
  const Collected autumn =
      import_text(stamped({"2026/10/25 01:59:59", "2026/10/25 02:59:59", "2026/10/25 02:00:00",
                           "2026/10/25 02:30:00", "2026/10/25 03:00:00"}));
  EXPECT_THAT(steps_s(autumn.samples[0]), ElementsAre(3600, 1, 1800, 1800));
  EXPECT_THAT(autumn.warnings, ElementsAre());
}

TEST(LogTimes, AClockThatGoesBackLosesNoRowsAndNamesTheZone) {
  const ScopedVariable zone("TZ", "UTC");
  const Collected read = import_text(stamped({"2026/10/25 02:59:58", "2026/10/25 02:59:59",
                                              "2026/10/25 02:00:00", "2026/10/25 02:00:01"}));
  EXPECT_THAT(steps_s(read.samples[0]), ElementsAre(1, 1, 1));
  EXPECT_THAT(read.warnings, ElementsAre(HasSubstr("set TZ")));
}

TEST(LogTimes, AreNeverAssumed) {
  const char* log = "power.draw [W]\n100 W\n100 W\n400 W\n";
  const Findings untimed = explain_text(log);
  EXPECT_FALSE(known(untimed.gpus[0].totals.energy_j) || known(untimed.gpus[0].totals.duration_s));
  EXPECT_EQ(untimed.gpus[0].totals.mean_power_w, 200);
  EXPECT_THAT(untimed.warnings, ElementsAre(HasSubstr("--interval")));
  const GpuFindings timed = explain_text(log, {.interval_s = 2}).gpus.at(0);
  EXPECT_EQ(timed.totals.energy_j, 700);
  EXPECT_FALSE(timed.dated);
}

constexpr const char* kDmonHeader =
    "#Time         gpu    pwr     sm  pviol  tviol     smutil\n"
    "#HH:MM:SS     Idx      W      %      %   bool      GPM:%\n";

TEST(Dmon, MovesGpmColumnsBackOneRowForEachGpu) {
  const Collected read = import_text(std::string(kDmonHeader) +
                                     " 23:59:59       0    700     99    100      0          -\n"
                                     " 23:59:59       1      -      0      0      1          -\n" +
                                     kDmonHeader +
                                     " 00:00:00       0    120      0      0      0         95\n"
                                     " 00:00:00       1    120      0      0      0          7\n"
                                     " 00:00:01       0    120      0      0      0         1");
  EXPECT_EQ(read.source.format, "nvidia-smi-dmon");
  EXPECT_FALSE(read.source.dated);
  EXPECT_EQ(read.ending.skipped_rows, 1U);
  EXPECT_THAT(steps_s(read.samples.at(0)), ElementsAre(1));
  const Readings& first = read.samples[0][0].readings;
  EXPECT_THAT((std::array{first[kUtilization], first[kSm], first[kClockReasons]}),
              ElementsAre(99, 95, 0x4));
  const Readings& other = read.samples.at(1)[0].readings;
  EXPECT_THAT((std::array{other[kSm], other[kClockReasons]}), ElementsAre(7, 0x20));
  EXPECT_FALSE(known(other[kPower]) || known(read.samples[0][1].readings[kSm]));
}

TEST(Import, RefusalsNameTheCause) {
  const auto refusal = [](const std::string& text) { return error_of([&] { import_text(text); }); };
  EXPECT_THAT(refusal(""), HasSubstr("is empty"));
  EXPECT_THAT(refusal(kDmonHeader), HasSubstr("no samples"));
  EXPECT_THAT(refusal(stamped({"yesterday"})), HasSubstr("none of its 1 rows fits"));
  EXPECT_THAT(refusal("hello, world\n"), HasSubstr("no header that gpuwhy knows"));
  EXPECT_THAT(refusal(stamped({}) + std::string(1'100'000, '7')), HasSubstr("over 1 MiB (line 2)"));
  std::string crowd = "index, power.draw\n";
  for (std::size_t i = 0; i <= kMostDevices; ++i) crowd += fmt::format("{}, 1\n", i);
  EXPECT_THAT(refusal(crowd), HasSubstr("more than 1024 GPUs"));
}

}  // namespace
}  // namespace gpuwhy
