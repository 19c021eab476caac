#include "cluster/alert/screening.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "cluster/jobstats_hosts.hpp"
#include "cluster/jobstats_summary.hpp"
#include "cluster/prometheus/job_means.hpp"

namespace gpuwhy::alert {
namespace {

constexpr std::size_t kBatchJobs = 4096;
constexpr std::size_t kBatchBytes = 1 << 22;
constexpr int kMostDaysBefore = 60;
constexpr unsigned kMostThreads = 6;  // Reading sacct's rows keeps about this many busy.

/// Slurm can keep a lost job as running for years, which would take thousands of queries.
TimeSpan reach(const Request& request) {
  return {request.jobs.start.plus_days(-kMostDaysBefore).unix_s(),
          std::max(request.now, request.jobs.end).plus_days(1).unix_s()};
}

}  // namespace

Screening::Screening(Config& config, const Request& request, Prometheus* server, Jobstats& jobstats)
    : config_(config),
      request_(request),
      server_(server),
      window_start_s_(request.jobs.start.unix_s()),
      places_(config.entries) {
  for (const Entry& entry : config.entries) outcome_.entries.push_back({&entry});
  const auto needs_figures = [](const Entry& entry) {
    return entry.alert->needs != Alert::Needs::kOnlySacct;
  };
  if (server != nullptr || std::ranges::none_of(config.entries, needs_figures)) return;
  if (std::ranges::any_of(config.entries, &Entry::includes_running_jobs))
    jobstats_server_ = &jobstats.server("include_running_jobs");
  if (!config.uses_external_database) return;
  if (const auto& settings = jobstats.settings("use-external-db is set").database) {
    database_.emplace(*settings);
  } else {
    outcome_.warnings.emplace_back(
        "use-external-db is set, but EXTERNAL_DB_CONFIG in Jobstats' config.py is not enabled, so "
        "the summaries come from sacct.");
  }
}

void Screening::Batch::add(Job&& job, const std::vector<Interest>& its_interests,
                           std::optional<std::size_t> trail) {
  if (trail) trails[jobs.size()] = *trail;
  jobs.push_back(std::move(job));
  interests.insert(interests.end(), its_interests.begin(), its_interests.end());
}

void Screening::add(const SacctRow& row) {
  ++outcome_.rows;
  Job job = row.job();
  const auto renamed = config_.partition_renamings.find(job.partition);
  if (renamed != config_.partition_renamings.end()) job.partition = renamed->second;
  if (request_.strict_start) job.counted_s += std::min(0.0, job.start_unix_s - window_start_s_);
  const Place& place = places_.of(job);
  job.place = place.number;

  const std::string& why = request_.why_job;
  const bool traced = !why.empty() && (job.id == why || job.raw_id == why);
  const std::optional<std::size_t> trail =
      traced ? std::optional(outcome_.trails.size()) : std::nullopt;
  std::vector<Interest> interests =
      interests_in(job, row, place, traced ? &outcome_.trails.emplace_back(Trail{job}) : nullptr);
  const auto has_any = [](const std::vector<Interest>& all) {
    return std::ranges::any_of(all, [](Interest one) { return one != Interest::kNone; });
  };
  if (jobstats_server_ != nullptr && job.state == "RUNNING") {
    std::vector<Interest> live(interests.size(), Interest::kNone);
    for (std::size_t i = 0; i < live.size(); ++i) {
      if (config_.entries[i].includes_running_jobs) std::swap(live[i], interests[i]);
    }
    if (has_any(live)) running_.add(Job(job), live, trail);
  }
  if (!has_any(interests)) return;
  open_.add(std::move(job), interests, trail);
  if (server_ != nullptr) return;
  if (!database_)
    open_.comment_bytes += open_.comments.emplace_back(row[SacctRow::kComment]).size();
  if (open_.jobs.size() >= kBatchJobs || open_.comment_bytes >= kBatchBytes) hand_over();
}

/// Entries that need no figures are served at once, and are left with no interest.
std::vector<Screening::Interest> Screening::interests_in(const Job& job, const SacctRow& row,
                                                         const Place& place, Trail* trail) {
  std::string_view flaw = row.flaw();
  outcome_.dropped_rows += flaw.empty() ? 0 : 1;
  if (flaw.empty() && job.counted_s <= 0)
    flaw = "it ended before the window, and --strict-start is given";
  std::vector<Interest> interests(config_.entries.size(), Interest::kNone);
  for (std::size_t i = 0; i < interests.size(); ++i) {
    const Entry& entry = config_.entries[i];
    const Alert& alert = *entry.alert;
    std::string_view reason = flaw;
    if (alert.jobs == Alert::Jobs::kQueued)
      reason = row.is_queued() ? "" : "it is not waiting in one partition";
    if (reason.empty()) reason = place.why_elsewhere[i];
    if (reason.empty() && alert.counts_everyone) {
      // Only its figures say on which nodes it ran.
      if (entry.nodes.empty()) entry.rule->count(job);
      if (!entry.nodes.empty()) interests[i] = Interest::kCounts;
    }
    if (reason.empty()) reason = why_spared(entry, job);
    if (trail != nullptr) trail->steps.push_back({{false, std::string(reason)}});
    if (!reason.empty()) continue;

    if (alert.needs == Alert::Needs::kOnlySacct) {
      static const Usage nothing;
      ++outcome_.entries[i].jobs;
      Ruling ruling = entry.rule->add(job, nothing);
      if (trail != nullptr) trail->steps.back().ruling = std::move(ruling);
    } else {
      interests[i] = Interest::kJudges;
    }
  }
  return interests;
}

void Screening::hand_over() {
  static const unsigned threads = std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads);
  const auto unpack = [](Batch batch) {
    SummaryReader reader;
    batch.usages.reserve(batch.comments.size());
    for (const std::string& comment : batch.comments) batch.usages.push_back(reader.read(comment));
    batch.comments.clear();
    return batch;
  };
  if (database_) open_.comments = database_->summaries_of(open_.jobs, request_.jobs.start);
  // If no thread can be had, the batch is unpacked when it is waited for.
  unpacking_.push_back(
      std::async(std::launch::async | std::launch::deferred, unpack, std::exchange(open_, {})));
  open_.jobs.reserve(kBatchJobs);
  open_.comments.reserve(kBatchJobs);
  for (; unpacking_.size() > threads; unpacking_.pop_front()) judge(unpacking_.front().get());
}

void Screening::judge_from(Prometheus& server, Batch& batch) {
  const bool needs_only_activity = std::ranges::all_of(config_.entries, [](const Entry& entry) {
    return entry.alert->needs_only_activity || entry.alert->needs == Alert::Needs::kOnlySacct;
  });
  if (std::ranges::any_of(batch.jobs, [](const Job& job) { return job.gpus > 0; })) {
    batch.usages = fetch_means(server, batch.jobs, reach(request_),
                               needs_only_activity ? MeansOf::kActivity : MeansOf::kSummary);
  }
  batch.usages.resize(batch.jobs.size(), {.problem = kNoSamples});
  if (!needs_only_activity) add_host_usage(server, batch.jobs, reach(request_), batch.usages);
  judge(batch);
}

// Entry by entry, which keeps one rule's users in the cache.
void Screening::judge(const Batch& batch) {
  const std::size_t entries = config_.entries.size();
  for (std::size_t entry = 0; entry < entries; ++entry) {
    for (std::size_t i = 0; i < batch.jobs.size(); ++i) {
      const Interest interest = batch.interests[i * entries + entry];
      if (interest == Interest::kNone) continue;
      Ruling ruling = judge(batch.jobs[i], batch.usages[i], entry, interest);
      const auto trail = batch.trails.find(i);
      if (trail != batch.trails.end() && interest == Interest::kJudges)
        outcome_.trails[trail->second].steps[entry].ruling = std::move(ruling);
    }
  }
}

Ruling Screening::judge(const Job& job, const Usage& usage, std::size_t index, Interest interest) {
  const Entry& entry = config_.entries[index];
  const bool nodes_are_unknown = !entry.nodes.empty() && usage.nodes.empty();
  if (!entry.nodes.empty()) {
    for (const std::string& node : usage.nodes) {
      if (!entry.nodes.contains(node))
        return {false, fmt::format("its node {} is not in nodelist", node)};
    }
    if (entry.alert->counts_everyone && !nodes_are_unknown) entry.rule->count(job);
  }
  if (interest == Interest::kCounts) return {};

  EntryOutcome& outcome = outcome_.entries[index];
  ++outcome.jobs;
  outcome.gpu_jobs += job.gpus > 0 ? 1 : 0;
  const bool has_nothing =
      entry.alert->needs == Alert::Needs::kFigures && (!usage.is_there || nodes_are_unknown);
  Ruling ruling = has_nothing ? Ruling::lacking(usage.problem) : entry.rule->add(job, usage);
  if (ruling.lack.empty()) return ruling;
  ++outcome.without_data[ruling.lack];
  outcome.corrupt += usage.corrupt ? 1 : 0;
  if (config_.verbose)
    outcome_.warnings.push_back(fmt::format("Job {} is skipped: {}.", job.id, ruling.lack));
  return ruling;
}

void Screening::gather_cases(std::size_t entry) {
  Verdicts verdicts = config_.entries[entry].rule->finish(request_.days, request_.now.unix_s());
  // Its jobs are in the verdicts now, unless it is yet to act on them.
  if (!config_.entries[entry].alert->acts_on_running_jobs) config_.entries[entry].rule.reset();
  outcome_.entries[entry].listings = std::move(verdicts.listings);
  for (Offender& offender : verdicts.offenders) {
    for (Trail& trail : outcome_.trails) {
      Trail::Step& step = trail.steps[entry];
      if (step.ruling.flagged && trail.job.user == offender.user) step.standing = offender.standing;
    }
    if (offender.listed || offender.to_be_mailed)
      outcome_.entries[entry].cases.push_back({std::move(offender)});
  }
}

void Screening::diagnose_cases(const GpuTable& table) {
  for (EntryOutcome& outcome : outcome_.entries) {
    std::vector<Case*> cases;
    std::vector<Job> jobs;
    std::vector<Usage> usages;
    for (Case& found : outcome.cases) {
      if (found.offender.worst_job.gpus == 0) continue;
      cases.push_back(&found);
      jobs.push_back(found.offender.worst_job);
      usages.push_back(found.offender.worst_usage);
    }
    if (server_ != nullptr)
      usages = fetch_means(*server_, jobs, reach(request_), MeansOf::kEverything);
    for (std::size_t i = 0; i < jobs.size(); ++i)
      cases[i]->diagnosis = diagnose(jobs[i], usages[i], table, outcome.entry->gpus);
  }
}

Outcome Screening::finish(const GpuTable& table) {
  if (server_ != nullptr) {
    judge_from(*server_, open_);
  } else {
    hand_over();
  }
  for (; !unpacking_.empty(); unpacking_.pop_front()) judge(unpacking_.front().get());
  if (jobstats_server_ != nullptr) judge_from(*jobstats_server_, running_);
  // No entry's cases touch another's, so two threads share them.
  std::atomic<std::size_t> next = 0;
  const auto gather = [&] {
    for (std::size_t entry = next++; entry < config_.entries.size(); entry = next++)
      gather_cases(entry);
  };
  std::future<void> other = std::async(std::launch::async | std::launch::deferred, gather);
  gather();
  other.get();
  if (request_.shows_diagnoses) diagnose_cases(table);
  if (const Prometheus* asked = server_ != nullptr ? server_ : jobstats_server_)
    std::ranges::copy(asked->warnings(), std::back_inserter(outcome_.warnings));
  return std::move(outcome_);
}

}  // namespace gpuwhy::alert
