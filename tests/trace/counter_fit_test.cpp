// Kernels of known counters, sampled as a GPU would sample them.

#include <gtest/gtest.h>

#include <random>

#include "support/traced_run.hpp"
#include "trace/counters/headroom.hpp"
#include "trace/kernel_table.hpp"

namespace gpuwhy {
namespace {

struct Planted {
  Shape shape;
  double length_us = 0;
  std::map<Counter, float> counters;
  bool is_beside_last = false;  ///< It starts with the one before, on another stream.
};

class SampledLoop {
 public:
  /// The loop runs for 0.2 s, and is sampled from `from_s` to `to_s` of that.
  explicit SampledLoop(std::vector<Planted> loop, double from_s = 0, double to_s = 0.2)
      : loop_(std::move(loop)) {
    launch();
    KernelTable table;
    const std::int64_t from_ns = std::llround(from_s * 1e9);
    bool has_window = false;
    for (const Event& event : events_) {
      if (event.start_ns + event.duration_ns >= from_ns && !std::exchange(has_window, true))
        table.add(window(from_ns, std::llround(to_s * 1e9)));
      table.add(event, std::nullopt);
      table.count(event);
    }
    auto shapes = std::make_shared<std::vector<Shape>>();
    for (const Planted& planted : loop_) shapes->push_back(planted.shape);
    trace.shapes = shapes;
    table.store(gpu_named("H100 SXM"), trace);
  }

  const KernelRow& row(const std::string& name, std::size_t number = 0) const {
    std::vector<const KernelRow*> rows;
    for (const KernelRow& each : trace.kernels) {
      if (each.name == name) rows.push_back(&each);
    }
    return *rows.at(number);
  }

  float counter(const std::string& name, Counter which) const {
    return row(name).counted.value_or(Counted{}).means[which];
  }

  Trace trace;

 private:
  static constexpr std::int64_t kStepNs = 32'000;

  void launch() {
    std::normal_distribution<double> jitter(1, 0.01);
    for (std::int64_t now_ns = 0; now_ns < 200'000'000;) {
      for (std::size_t i = 0; i < loop_.size(); ++i) {
        const auto same = std::ranges::find(loop_, loop_[i].shape, &Planted::shape);
        const std::int64_t start_ns = loop_[i].is_beside_last ? events_.back().start_ns : now_ns;
        const std::int64_t length_ns =
            loop_[i].is_beside_last ? events_.back().duration_ns
                                    : std::llround(1e3 * loop_[i].length_us * jitter(random_));
        events_.push_back(
            {start_ns, length_ns, 0, static_cast<std::uint32_t>(same - loop_.begin())});
        now_ns = start_ns + length_ns + 1000;
      }
    }
  }

  CounterWindow window(std::int64_t from_ns, std::int64_t to_ns) {
    CounterWindow samples;
    for (std::int64_t at = from_ns; at < to_ns; at += kStepNs) {
      samples.push_back({at, at + kStepNs});
      samples.back().means.values.fill(0);
    }
    std::normal_distribution<float> noise(1, 0.02F);
    for (std::size_t i = 0; i < events_.size(); ++i) {
      const std::int64_t start_ns = events_[i].start_ns, end_ns = start_ns + events_[i].duration_ns;
      auto sample = std::ranges::upper_bound(samples, start_ns, {}, &CounterSample::end_ns);
      for (; sample != samples.end() && sample->start_ns < end_ns; ++sample) {
        const auto shared_ns = static_cast<float>(std::min(end_ns, sample->end_ns) -
                                                  std::max(start_ns, sample->start_ns));
        for (const auto& [which, pct] : loop_[i % loop_.size()].counters)
          sample->means[which] += pct * noise(random_) * shared_ns / kStepNs;
      }
    }
    return samples;
  }

  std::vector<Planted> loop_;
  std::vector<Event> events_;
  std::mt19937 random_{3};
};

Planted planted_product(double length_us = 300) {
  return {kernel(2000, "product"), length_us, {{Counter::kTensor, 90}, {Counter::kDram, 15}}};
}

Planted planted_copy(double length_us) {
  return {kernel(9000, "copy"), length_us, {{Counter::kDram, 88}, {Counter::kL2, 55}}};
}

TEST(CounterFit, NamesTheUnitThatBindsEachKernel) {
  const std::vector<std::tuple<std::map<Counter, float>, Limiter, Counter, Pipe>> cases = {
      {{{Counter::kFp32, 95}, {Counter::kIssue, 98}},
       Limiter::kCompute,
       Counter::kFp32,
       Pipe::kFp32},
      {{{Counter::kSpecial, 90}}, Limiter::kCompute, Counter::kSpecial, Pipe::kNone},
      {{{Counter::kFp32, 48}, {Counter::kFmaHeavy, 96}},
       Limiter::kCompute,
       Counter::kFmaHeavy,
       Pipe::kNone},
      {{{Counter::kL2, 85}, {Counter::kDram, 3}}, Limiter::kMemory, Counter::kL2, Pipe::kNone},
      {{{Counter::kL1, 97}, {Counter::kShared, 95}},
       Limiter::kMemory,
       Counter::kShared,
       Pipe::kNone},
      {{{Counter::kL1, 97}, {Counter::kShared, 5}}, Limiter::kMemory, Counter::kL1, Pipe::kNone},
      {{{Counter::kDram, 30}, {Counter::kIssue, 10}},
       Limiter::kLatency,
       Counter::kDram,
       Pipe::kNone}};
  for (const auto& [counters, limiter, unit, pipe] : cases) {
    const SampledLoop loop({planted_product(), {kernel(2000, "own"), 150, counters}});
    const KernelRow& row = loop.row("own");
    EXPECT_EQ(row.verdict.limiter(), limiter);
    EXPECT_EQ(row.verdict.confidence, Confidence::kMeasured);
    EXPECT_EQ(row.verdict.pipe, pipe);
    EXPECT_EQ(nearest_limit(row.counted.value_or(Counted{}).means).unit, unit);
  }
}

TEST(CounterFit, TellsAKernelShorterThanASampleFromItsNeighbours) {
  const SampledLoop loop({planted_product(), planted_copy(11)});
  const Counted counted = loop.row("copy").counted.value_or(Counted{});
  EXPECT_NEAR(counted.means[Counter::kDram], 88, counted.errors[Counter::kDram]);
  EXPECT_GT(counted.errors[Counter::kDram], 2);
  EXPECT_NEAR(counted.means[Counter::kTensor], 0, 3);
  EXPECT_NEAR(loop.counter("product", Counter::kTensor), 90, 0.5);
}

TEST(CounterFit, GivesNoFiguresForWhatItCannotTellApart) {
  Planted beside = planted_copy(300);
  beside.is_beside_last = true;
  const SampledLoop together({planted_product(), beside});
  EXPECT_FALSE(together.trace.has_counters);
  EXPECT_EQ(together.row("copy").verdict.limiter(), Limiter::kUnknown);
  EXPECT_FALSE(SampledLoop({planted_product(), planted_copy(1.5)}).row("copy").counted);
}

TEST(CounterFit, GivesNoneToAKernelThatNoWindowMet) {
  const SampledLoop loop({planted_product(50'000), planted_copy(50'000)}, 0.01, 0.03);
  EXPECT_NEAR(loop.counter("product", Counter::kTensor), 90, 0.5);
  EXPECT_FALSE(loop.row("copy").counted);
}

TEST(CounterFit, LaunchesBeforeTheFirstWindowAreInTheSameRow) {
  const SampledLoop loop({planted_product(), planted_copy(200)}, 0.15, 0.2);
  ASSERT_EQ(loop.trace.kernels.size(), 2);
  EXPECT_NEAR(loop.counter("product", Counter::kTensor), 90, 1);
}

TEST(CounterFit, KeepsTheProblemsOfOneKernelAndGridApart) {
  Planted thin = planted_copy(90);
  thin.shape = planted_product().shape;
  const SampledLoop loop({planted_product(), thin});
  EXPECT_EQ(loop.row("product", 0).verdict.limiter(), Limiter::kCompute);
  EXPECT_EQ(loop.row("product", 1).verdict.limiter(), Limiter::kMemory);
}

TEST(CounterFit, LeavesBothSidesOpenWhereTheErrorSpansALine) {
  Counted counted;
  counted.means.values.fill(0);
  counted.means[Counter::kDram] = 63;
  counted.errors[Counter::kDram] = 8;
  const LaunchFit fit = launch_fit(kernel(2000), gpu_named("H100 SXM"));
  EXPECT_EQ(judge_counted(counted, fit).candidates,
            Candidates({Limiter::kMemory, Limiter::kLatency}));
  counted.errors[Counter::kDram] = 1;
  EXPECT_EQ(judge_counted(counted, fit).limiter(), Limiter::kMemory);
}

TEST(CounterFit, DoesNotCallAKernelStalledWhileAUnitWasNotRead) {
  const auto candidates_without = [](Counter unread) {
    Counted counted;
    counted.means.values.fill(40);
    counted.means[unread] = kMissing;
    return judge_counted(counted, launch_fit(kernel(2000), gpu_named("H100 SXM"))).candidates;
  };
  EXPECT_EQ(candidates_without(Counter::kShared), Candidates({Limiter::kLatency}));
  EXPECT_EQ(candidates_without(Counter::kSpecial),
            Candidates({Limiter::kLatency, Limiter::kCompute}));
  EXPECT_EQ(candidates_without(Counter::kL2), Candidates({Limiter::kLatency, Limiter::kMemory}));
}

TEST(CounterFit, HeadroomIsWhatIsLeftToTheNearestLimit) {
  const SampledLoop loop({{kernel(2000, "slow"), 200, {{Counter::kDram, 46}}},
                          {kernel(2, "ncclDevKernel_AllReduce"), 200, {{Counter::kDram, 1}}}});
  EXPECT_NEAR(headroom_share(loop.row("slow")), 0.49, 0.01);
  const KernelRow& collective = loop.row("ncclDevKernel_AllReduce");
  EXPECT_EQ(collective.verdict.limiter(), Limiter::kCommunication);
  EXPECT_FALSE(known(headroom_share(collective)));
}

}  // namespace
}  // namespace gpuwhy
