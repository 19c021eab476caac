#pragma once

// What the rules gather for each user, and how they rank users.

#include <algorithm>
#include <bitset>
#include <set>
#include <unordered_map>

#include "cluster/alert/alert.hpp"
#include "cluster/alert/rules/shared/arithmetic.hpp"
#include "cluster/alert/rules/shared/cells.hpp"
#include "cluster/alert/rules/shared/job_figures.hpp"

namespace gpuwhy::alert {

/// The partitions that some jobs used.
class Partitions {
 public:
  void add(const Job& job) {
    const bool has_number = job.place < seen_places_.size();
    if (has_number && seen_places_[job.place]) return;
    if (has_number) seen_places_.set(job.place);
    names_.insert(job.partition);
  }

  std::string listed() const { return with_commas_between(names_); }

 private:
  std::bitset<256> seen_places_;  // Spares nearly every job the search among the names.
  std::set<std::string> names_;
};

/// The jobs of one user that a rule has taken.
struct UserJobs {
  struct Worst {
    Job job;
    Usage usage;
  };

  std::size_t jobs = 0;
  double most_waste = 0;
  Partitions partitions;
  std::unique_ptr<Worst> worst;  ///< Apart, so that what every job touches stays in the cache.

  const std::string& name() const { return worst->job.user; }

  /// `waste` is in any unit, and picks the job that the mail diagnoses.
  void take(const Job& job, const Usage& usage, double waste);

  /// With the placeholders <PARTITIONS> and <NUM-JOBS>, and `settings`.
  Offender offender(const NameMap& settings) const;
};

/// Hashed, since every rule looks a user up for every job. `in_order` and `ranked` sort it.
template <class Value>
using ByName = std::unordered_map<std::string, Value>;

/// The value under several names, whose key sorts as they would.
template <class Value, class Names = std::initializer_list<std::string_view>>
Value& under_names(ByName<Value>& map, const Names& names) {
  thread_local std::string key;  // Keeps its memory from job to job.
  key.clear();
  for (const std::string_view name : names) key.append(name).push_back('\0');
  return map[key];
}

template <class Value>
std::vector<Value*> in_order(ByName<Value>& map) {
  std::map<std::string_view, Value*> sorted;
  for (auto& [key, value] : map) sorted[key] = &value;
  std::vector<Value*> values;
  values.reserve(map.size());
  for (const auto& [key, value] : sorted) values.push_back(value);
  return values;
}

/// Those with the most of `figure` first, and equal ones in order.
template <class Value>
std::vector<Value*> ranked(ByName<Value>& map, const auto& figure) {
  std::vector<Value*> values = in_order(map);
  std::ranges::stable_sort(values, std::greater(),
                           [&](const Value* value) { return figure(*value); });
  return values;
}

/// Gives the offender <TABLE> and the jobs' ids, in the order of those ids as text. A row begins
/// with its job's id.
void show_jobs(std::vector<Column> columns, std::vector<TableRow> rows, Offender& offender);

/// Those few of a user's jobs that wasted most. `Figures` has a `waste`, and a `row()` for the
/// mail, which few of them reach.
template <class Figures>
class WorstJobs {
 public:
  void offer(Figures job, std::size_t most) {
    if (most == 0 || (jobs_.size() == most && job.waste <= jobs_.back().waste)) return;
    if (jobs_.size() == most) jobs_.pop_back();
    const auto place = std::ranges::upper_bound(jobs_, job.waste, std::greater(), &Figures::waste);
    jobs_.insert(place, std::move(job));
  }

  void show(std::vector<Column> columns, Offender& offender) const {
    std::vector<TableRow> rows;
    std::ranges::transform(jobs_, std::back_inserter(rows), &Figures::row);
    show_jobs(std::move(columns), std::move(rows), offender);
  }

 private:
  std::vector<Figures> jobs_;  // The worst first.
};

/// The settings that a mail repeats as they were typed: pairs of a placeholder and a key.
NameMap settings_for_mail(Section& entry,
                          std::initializer_list<std::pair<const char*, const char*>> keys);

/// A table of one row.
Table one_row(std::vector<Column> columns, const TableRow& row);

/// 1 to `count`.
RowNumbers from_one(std::size_t count);

}  // namespace gpuwhy::alert
