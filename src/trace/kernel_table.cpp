#include "trace/kernel_table.hpp"

#include <algorithm>
#include <utility>

#include "trace/counters/counter_fit.hpp"
#include "trace/counters/limits.hpp"
#include "trace/kernel_name.hpp"
#include "trace/launch_verdict.hpp"

namespace gpuwhy {
namespace {

void blend(Profile& mean, const Profile& other) {
  mean.duration_s += other.duration_s;
  const double share = mean.duration_s > 0 ? other.duration_s / mean.duration_s : 0;
  const auto move = [&]<class Number>(Number& value, Number towards) {
    if (known(towards))
      value = known(value) ? static_cast<Number>(value + (towards - value) * share) : towards;
  };
  move(mean.compute_pct, other.compute_pct);
  move(mean.memory_pct, other.memory_pct);
  for (std::size_t i = 0; i < kChannelCount; ++i)
    move(mean.readings.values[i], other.readings.values[i]);
}

/// `share` is that of `other` in the time of both.
void blend(Counted& mean, const Counted& other, double share) {
  for (const auto figures : {&Counted::means, &Counted::errors}) {
    for (std::size_t i = 0; i < kCounterCount; ++i) {
      float& value = (mean.*figures).values[i];
      value = std::lerp(value, (other.*figures).values[i], static_cast<float>(share));
    }
  }
  mean.sampled_s += other.sampled_s;
}

/// A launch's length varies a little, so the few that fall just outside a class go by it.
std::optional<Counted> counted_nearby(const std::map<GroupKey, Counted>& fitted, GroupKey key) {
  for (const int step : {0, -1, 1}) {
    GroupKey near = key;
    near.length_class += step;
    const auto found = fitted.find(near);
    if (found == fitted.end()) continue;
    Counted counted = found->second;
    if (step != 0) counted.sampled_s = 0;
    return counted;
  }
  return std::nullopt;
}

/// What keeps the counted launches of one kernel in rows apart, beside their limiter.
std::optional<Counter> binding_unit(const LaunchGroup& group) {
  if (!group.counted) return std::nullopt;
  const Limiter limiter = group.verdict.limiter();
  const bool binds = limiter == Limiter::kCompute || limiter == Limiter::kMemory;
  return binds ? nearest_limit(group.counted->means).unit : Counter::kSm;
}

void add_copies(std::vector<CopyRow>& rows, const CopyRow& more) {
  auto row = std::ranges::find_if(rows, [&](const CopyRow& other) {
    return other.kind == more.kind && other.pageable == more.pageable;
  });
  if (row == rows.end()) row = rows.insert(row, {more.kind, more.pageable});
  row->calls += more.calls;
  row->seconds += more.seconds;
  row->bytes += more.bytes;
}

}  // namespace

RowGatherer::RowGatherer(KernelRow row) : row_(std::move(row)) {
  row_.calls = 0;
  row_.seconds = 0;
  row_.least_blocks = row_.most_blocks = kMissing;
}

void RowGatherer::add(std::uint32_t shape, const LaunchFit& fit, std::uint64_t calls,
                      double seconds) {
  row_.calls += calls;
  row_.seconds += seconds;
  row_.least_blocks = std::fmin(row_.least_blocks, fit.blocks);
  row_.most_blocks = std::fmax(row_.most_blocks, fit.blocks);
  const double shape_s = by_shape_s_[shape] += seconds;
  if (shape_s <= longest_s_) return;
  longest_s_ = shape_s;
  row_.shape = shape;
  row_.fit = fit;
}

void KernelTable::Entry::add(const Entry& other) {
  calls += other.calls;
  seconds += other.seconds;
  bytes += other.bytes;
  gaps.add(other.gaps);
  if (profile && other.profile) blend(*profile, *other.profile);
  if (!profile) profile = other.profile;
  if (counted && other.counted && seconds > 0)
    blend(*counted, *other.counted, other.seconds / seconds);
  if (!counted) counted = other.counted;
}

void KernelTable::add(const Event& event, std::optional<std::int64_t> gap_ns) {
  const GroupKey key(event.shape, static_cast<double>(event.duration_ns));
  Entry& entry = entries_[{key, Limiter::kUnknown}];
  ++entry.calls;
  entry.seconds += static_cast<double>(event.duration_ns) / 1e9;
  entry.bytes += static_cast<double>(event.bytes);
  if (gap_ns) entry.gaps.add(*gap_ns);
}

void KernelTable::add(const Profile& profile, const LaunchFit& fit) {
  if (profile.summed_calls > 0) {
    entries_[{{profile.shape, 0}, Limiter::kUnknown}].add(
        {.calls = profile.summed_calls, .seconds = profile.duration_s, .bytes = profile.bytes});
    return;
  }
  entries_[{{profile.shape, 0}, judge_profile(profile, fit).limiter()}].add(
      {.calls = 1, .seconds = profile.duration_s, .profile = profile});
}

void KernelTable::add(const CounterWindow& window) {
  has_windows_ = true;
  samples_.add(window);
}

void KernelTable::add_groups(const Device& device, Trace& trace) {
  samples_.finish();
  const std::map<GroupKey, Counted> fitted = fit_counters(samples_);
  for (auto& [key, entry] : entries_) {
    const Shape& shape = trace.shape(key.first.shape);
    const LaunchFit fit = launch_fit(shape, device);
    entry.counted = counted_nearby(fitted, key.first);
    const bool goes_by_counters = entry.counted && !is_collective(shape.name);
    trace.groups[key.first] = {
        entry.calls, entry.seconds, entry.counted,
        goes_by_counters ? judge_counted(*entry.counted, fit) : judge_launch(shape, fit)};
  }
}

void KernelTable::merge_lengths() {
  for (const auto& [key, entry] : std::exchange(entries_, {}))
    entries_[{{key.first.shape, 0}, key.second}].add(entry);
}

void KernelTable::store(const Device& device, Trace& trace) {
  if (has_windows_) {
    add_groups(device, trace);
  } else {
    merge_lengths();
  }
  struct Gathered {
    RowGatherer launches;
    Entry sum;
    std::vector<GroupKey> groups;
  };
  std::map<std::tuple<std::string_view, bool, Limiter, std::optional<Counter>>, Gathered> gathered;
  Gaps all_gaps;
  for (const auto& [key, entry] : entries_) {
    const Shape& shape = trace.shape(key.first.shape);
    if (shape.kind != EventKind::kKernel) {
      add_copies(trace.copies,
                 {shape.kind, shape.pageable, entry.calls, entry.seconds, entry.bytes});
      trace.copies_and_sets += entry.calls;
      continue;
    }
    const LaunchFit fit = launch_fit(shape, device);
    const LaunchGroup* group = has_windows_ ? &trace.groups[key.first] : nullptr;
    auto& [launches, sum, groups] =
        gathered[{shape.name, leaves_most_sms_empty(fit),
                  group != nullptr ? group->verdict.limiter() : key.second,
                  group != nullptr ? binding_unit(*group) : std::nullopt}];
    sum.add(entry);
    launches.add(key.first.shape, fit, entry.calls, entry.seconds);
    if (group != nullptr) groups.push_back(key.first);
  }
  for (auto& [key, found] : gathered) {
    KernelRow& row = trace.kernels.emplace_back(found.launches.row());
    const Shape& shape = trace.shape(row.shape);
    row.name = readable_name(shape.name);
    row.is_from_library = is_library_kernel(shape.name);
    row.groups = std::move(found.groups);
    row.median_gap_s = found.sum.gaps.median_s();
    row.profile = found.sum.profile;
    row.counted = found.sum.counted;
    if (row.counted) {
      trace.has_counters = true;
      row.profile = profile_of(row.counted->means);
      const auto length_s = [&](const GroupKey& group) { return trace.groups[group].seconds; };
      row.verdict = trace.groups[std::ranges::max(row.groups, {}, length_s)].verdict;
    } else {
      row.verdict =
          row.profile ? judge_profile(*row.profile, row.fit) : judge_launch(shape, row.fit);
    }
    trace.launches += row.calls;
    trace.kernel_s += row.seconds;
    all_gaps.add(found.sum.gaps);
  }
  trace.median_gap_s = all_gaps.median_s();
  std::ranges::stable_sort(trace.kernels, std::greater(), &KernelRow::seconds);
  std::ranges::stable_sort(trace.copies, std::greater(), &CopyRow::seconds);
}

}  // namespace gpuwhy
