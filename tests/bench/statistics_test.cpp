#include <gpuwhy/detail/bench/calibration.hpp>
#include <numbers>
#include <random>

#include "support/fixtures.hpp"

namespace gpuwhy::bench::internal {
namespace {

Estimate us(double median, double half) {
  return {median * 1e-6, (median - half) * 1e-6, (median + half) * 1e-6, 100};
}

TEST(BenchStatistics, TheIntervalsRanksAreTheSignTests) {
  // From tables of the binomial distribution.
  const std::vector<std::pair<std::size_t, std::size_t>> outside = {
      {6, 0}, {8, 0}, {9, 1}, {12, 2}, {20, 5}, {100, 39}, {2000, 955}};
  for (const auto& [count, expected] : outside)
    EXPECT_EQ(outside_interval(count), expected) << count;
}

TEST(BenchStatistics, TheIntervalHoldsASkewedMedian95TimesIn100) {
  std::mt19937 random(1);
  std::exponential_distribution<double> skewed;
  int held = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<double> values(40);
    for (double& value : values) value = skewed(random);
    const Estimate found = median_of(values);
    held += found.low <= std::numbers::ln2 && std::numbers::ln2 <= found.high ? 1 : 0;
  }
  EXPECT_THAT(held, testing::AllOf(testing::Ge(1890), testing::Le(1960)));
}

TEST(BenchStatistics, TooFewValuesHaveNoInterval) {
  const Estimate found = median_of({3, 1, 2, 9, 4});
  EXPECT_EQ(found.median, 3);
  EXPECT_TRUE(std::isnan(found.half_width()));
  EXPECT_FALSE(median_of({}).known());
}

TEST(BenchStatistics, ASeriesSeesBetweenTheTimersStepsAndPastOutliers) {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> phase;
  Series series;
  for (int round = 0; round < 100; ++round) {
    std::vector<double> samples(8);
    for (double& sample : samples) sample = std::floor(4.5 + phase(random));
    if (round % 10 == 0) samples[0] = samples[1] = 500;
    series.add_round(samples);
  }
  EXPECT_NEAR(series.estimate().median, 4.5, 0.1);
  EXPECT_EQ(series.estimate().samples, 800);
}

TEST(BenchStatistics, SpreadIsOfSingleSamples) {
  const Spread spread = spread_of({5, 1, 3, 2, 4});
  EXPECT_THAT((std::array{spread.least, spread.lower_quartile, spread.mean, spread.upper_quartile,
                          spread.most}),
              testing::ElementsAre(1, 2, 3, 4, 5));
  EXPECT_DOUBLE_EQ(spread.deviation, std::sqrt(2.5));
}

TEST(BenchStatistics, SamplingStopsWhenTightButNotBeforeItsLeast) {
  const StoppingRule rule{.least_rounds = 2, .most_rounds = 4, .least_samples = 3, .longest_s = 1};
  Series series;
  EXPECT_FALSE(rule.stops(series, true, 5));
  series.add_round({1});
  EXPECT_TRUE(rule.stops(series, false, 5));
  series.add_round({1});
  EXPECT_FALSE(rule.stops(series, true, 0));
  series.add_round({1});
  EXPECT_TRUE(rule.stops(series, true, 0));
  EXPECT_FALSE(rule.stops(series, false, 0));
  series.add_round({1});
  EXPECT_TRUE(rule.stops(series, false, 0));
}

TEST(BenchStatistics, AChangeMustClearItsIntervalAndTheMargin) {
  const Margin margin;
  EXPECT_EQ(change_between(us(50, 0.1), us(51.5, 0.1), margin), Change::kSlower);
  EXPECT_EQ(change_between(us(50, 0.1), us(48.5, 0.1), margin), Change::kFaster);
  EXPECT_EQ(change_between(us(4, 0.01), us(4.6, 0.01), margin), Change::kSame);
  EXPECT_EQ(change_between(us(1000, 0.1), us(1008, 0.1), margin), Change::kSame);
  EXPECT_EQ(change_between(us(50, 3), us(53, 3), margin), Change::kUnclear);
  EXPECT_EQ(change_between(us(50, 3), us(50, 3), margin), Change::kUnclear);
  EXPECT_EQ(change_between(us(50, kNotMeasured), us(99, 0.1), margin), Change::kUnclear);
}

TEST(BenchCalibration, TakesTheSweepsOverchargeOut) {
  // An H100: fills of 21.8 MB in all delayed the sweeps by 8.5 µs.
  const Calibration calibration = Calibration::from(us(0.2, 0.1), us(8.5, 0.2), 21.8e6, 3.23e12);
  EXPECT_TRUE(calibration.is_plausible);
  EXPECT_NEAR(calibration.left_bytes(us(9.7, 0.1)).median, 24.4e6, 0.1e6);
  EXPECT_NEAR(calibration.write_back_s(us(9.7, 0.1)).median, 7.55e-6, 0.05e-6);
  EXPECT_LT(calibration.left_bytes(us(0.5, 0.1)).low, 0);
}

TEST(BenchCalibration, FallsBackToTheSweepsRateWhenFillsLeaveNoTrace) {
  const Calibration calibration = Calibration::from(us(0, 0.1), us(0.1, 0.2), 21.8e6, 2e12);
  EXPECT_FALSE(calibration.is_plausible);
  EXPECT_NEAR(calibration.left_bytes(us(5, 0.1)).median, 10e6, 1);
  EXPECT_GT(calibration.left_bytes(us(5, 0.1)).half_width(), 4e6);
}

}  // namespace
}  // namespace gpuwhy::bench::internal
