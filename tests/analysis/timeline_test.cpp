#include "support/scenario.hpp"

namespace gpuwhy {
namespace {

using testing::ElementsAre;

struct Point {
  double time_s;
  float power_w;
  double counter_j = kMissing;
};

Timeline::Result timeline_of(const std::vector<Point>& points) {
  Timeline timeline;
  for (const Point& point : points) {
    timeline.add(
        {point.time_s, point.counter_j,
         with({}, {{Channel::kPower, point.power_w}, {Channel::kUtilization, point.power_w / 4}})});
  }
  return timeline.finish();
}

std::vector<double> gap_lengths(const std::vector<double>& times_s) {
  std::vector<Point> points;
  points.reserve(times_s.size());
  for (const double time_s : times_s) points.push_back({time_s, 100});
  std::vector<double> lengths;
  for (const Segment& segment : timeline_of(points).segments) {
    if (segment.gap) lengths.push_back(segment.length_s);
  }
  return lengths;
}

TEST(Timeline, EnergyIsTheTrapezoidSumAndMeansAreWeightedByTime) {
  const Totals totals = timeline_of({{0, 100}, {1, 200}, {4, 400}}).totals;
  EXPECT_DOUBLE_EQ(totals.energy_j, 150 + 900);
  EXPECT_DOUBLE_EQ(totals.mean_power_w, 1050.0 / 4);
  EXPECT_DOUBLE_EQ(totals.mean_utilization_pct, 1050.0 / 16);
  EXPECT_FALSE(totals.energy_from_counter);
}

TEST(Timeline, AGapIsLeftOutOfEnergyAndMeansButNotOfTheDuration) {
  const auto [totals, segments] =
      timeline_of({{0, 100}, {1, 100}, {2, 100}, {500, 300}, {501, 300}, {502, 300}});
  EXPECT_DOUBLE_EQ(totals.duration_s, 502);
  EXPECT_DOUBLE_EQ(totals.energy_j, 800);
  EXPECT_DOUBLE_EQ(totals.mean_power_w, 200);
  ASSERT_EQ(segments.size(), 3U);
  EXPECT_FALSE(known(segments[1].energy_j));
}

TEST(Timeline, AGapIsOverTenTimesTheSpacingAroundIt) {
  EXPECT_THAT(gap_lengths({0, 1, 2, 3, 12, 13, 14, 25, 26, 27}), ElementsAre(11));
  EXPECT_THAT(gap_lengths({0, 100, 101, 102, 103, 203}), ElementsAre(100, 100));
  EXPECT_THAT(gap_lengths({0, 1, 2, 3, 63, 123, 183, 243, 244, 245}), ElementsAre());
  EXPECT_THAT(gap_lengths({0, 0, 1, 1, 2, 2, 3}), ElementsAre());
  EXPECT_THAT(gap_lengths({0, 3600}), ElementsAre());
}

TEST(Timeline, TheCounterOutranksThePowerReadingsUnlessItWasResetOrIsStuck) {
  const auto energy_j = [](double middle_j, double last_j) {
    return timeline_of(
               {{0, 100, 5000}, {5, 100}, {10, 100, middle_j}, {15, 100}, {20, 100, last_j}})
        .totals.energy_j;
  };
  EXPECT_DOUBLE_EQ(energy_j(6100, 7200), 2200);
  EXPECT_DOUBLE_EQ(energy_j(50, 1150), 1000 + 1100);
  EXPECT_DOUBLE_EQ(energy_j(5000, 5000), 2000);
}

TEST(Timeline, MissingPowerIsNotZero) {
  EXPECT_FALSE(known(timeline_of({{0, kMissing}, {1, kMissing}}).totals.energy_j));
  const Totals totals =
      timeline_of({{0, 100}, {1, kMissing}, {2, kMissing}, {3, kMissing}, {4, 100}}).totals;
  EXPECT_DOUBLE_EQ(totals.mean_power_w, 100);
}

TEST(Timeline, SamplesAHundredthOfASecondApartGiveTheSamePhases) {
  const GpuFindings gpu = Scenario()
                              .then(4, work::idle())
                              .then(6, work::tensor())
                              .then(6, work::streaming())
                              .analyse({.interval_s = 0.01});
  EXPECT_THAT(limiters(gpu), ElementsAre(Limiter::kIdle, Limiter::kCompute, Limiter::kMemory));
  EXPECT_TRUE(gpu.phases[1].throttle.power);
}

}  // namespace
}  // namespace gpuwhy
