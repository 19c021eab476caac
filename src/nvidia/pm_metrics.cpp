#include "nvidia/pm_metrics.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

namespace gpuwhy {
namespace {

/// One way to get a channel: a metric, or the weighted sum of two.
struct Recipe {
  Channel channel;
  std::array<const char*, 2> names;
  double weight = 1;
};

#define SHARE(metric) metric ".avg.pct_of_peak_sustained_elapsed"

// In order of need; a channel takes the first of its recipes that fits. The "realtime" forms share
// counters, where the exact ones each want a pass.
constexpr auto kRecipes = std::to_array<Recipe>({
    {Channel::kSm, {SHARE("sm__cycles_active")}},
    {Channel::kDram, {SHARE("dram__read_throughput"), SHARE("dram__write_throughput")}},
    {Channel::kDram, {SHARE("dramc__read_throughput"), SHARE("dramc__write_throughput")}},
    {Channel::kEngine, {SHARE("gr__cycles_active")}},
    {Channel::kTensor, {SHARE("sm__pipe_tensor_cycles_active_realtime")}},
    // On Turing, FP16 arithmetic runs on the tensor cores' pipe too.
    {Channel::kTensor, {SHARE("sm__pipe_shared_cycles_active_realtime")}},
    {Channel::kFp32,
     {SHARE("sm__inst_executed_pipe_fmaheavy_realtime"),
      SHARE("sm__inst_executed_pipe_fmalite_realtime")},
     0.5},
    {Channel::kFp32, {SHARE("sm__inst_executed_pipe_fma_realtime")}},
    {Channel::kFp32, {SHARE("TPC.TriageCompute.sm__inst_executed_pipe_fma_realtime")}},
    {Channel::kFp64, {SHARE("TPC.TriageCompute.sm__pipe_fp64_cycles_active_realtime")}},
    {Channel::kFp64, {SHARE("sm__pipe_fp64_cycles_active")}},
    {Channel::kFp64, {SHARE("sm__inst_executed_pipe_fp64")}},
    {Channel::kInteger, {SHARE("sm__inst_executed_pipe_alu_realtime")}},
    {Channel::kIssue, {SHARE("sm__inst_executed_realtime")}},
    {Channel::kOccupancy, {SHARE("sm__warps_active_realtime")}},
});

#undef SHARE

void close(const cupti::SamplingApi& api, cupti::Evaluator evaluator) {
  cupti::CloseEvaluator call{.evaluator = evaluator};
  if (evaluator != nullptr) api.close_evaluator(&call);
}

}  // namespace

PmMetrics::PmMetrics(const cupti::SamplingApi& api, const char* chip,
                     const std::uint8_t* availability)
    : api_(api), chip_(chip), availability_(availability) {
  // The GTX 16 series has FP16 units in the place of tensor cores.
  const bool lacks_tensor_cores = std::string_view(chip).starts_with("TU11");
  for (const Recipe& recipe : kRecipes) {
    const bool is_fp16 = lacks_tensor_cores && recipe.channel == Channel::kTensor;
    const Channel channel = is_fp16 ? Channel::kFp16 : recipe.channel;
    std::vector<const char*> names = names_;
    std::ranges::remove_copy(recipe.names, std::back_inserter(names), nullptr);
    if (has(channel) || !fits(names)) continue;
    names_ = names;
    terms_.resize(names.size(), {channel, recipe.weight});
  }
  if (lacks_tensor_cores && has(Channel::kFp16)) terms_.push_back({Channel::kTensor, 0});
}

PmMetrics::~PmMetrics() { close(api_, evaluator_); }

// A metric cannot be taken out of an evaluator again, so each try needs a new one.
bool PmMetrics::fits(const std::vector<const char*>& names) {
  cupti::OpenEvaluator opened{.chip = chip_, .availability = availability_};
  if (api_.open_evaluator(&opened) != cupti::kSuccess) return false;
  cupti::AddMetrics add{
      .evaluator = opened.evaluator, .names = names.data(), .count = names.size()};
  cupti::GetConfigSize sized{.evaluator = opened.evaluator};
  bool fitting =
      api_.add_metrics(&add) == cupti::kSuccess && api_.config_size(&sized) == cupti::kSuccess;
  std::vector<std::uint8_t> config(sized.size);
  cupti::GetConfig get{
      .evaluator = opened.evaluator, .size = config.size(), .config = config.data()};
  cupti::CountPasses count{.size = config.size(), .config = config.data()};
  fitting = fitting && api_.config(&get) == cupti::kSuccess &&
            api_.count_passes(&count) == cupti::kSuccess && count.passes == 1;
  if (fitting) config_ = std::move(config);
  close(api_, fitting ? std::exchange(evaluator_, opened.evaluator) : opened.evaluator);
  return fitting;
}

bool PmMetrics::has(Channel channel) const {
  return std::ranges::find(terms_, channel, &Term::channel) != terms_.end();
}

void PmMetrics::store(std::span<const double> values, Readings& readings) const {
  std::array<double, kChannelCount> sums{};
  for (std::size_t i = 0; i < values.size(); ++i)
    sums[static_cast<std::size_t>(terms_[i].channel)] += terms_[i].weight * values[i];
  for (const Term& term : terms_)
    readings.set(term.channel, sums[static_cast<std::size_t>(term.channel)]);
}

}  // namespace gpuwhy
