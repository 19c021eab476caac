#pragma once

#include <deque>
#include <future>

#include "cluster/alert/filters.hpp"
#include "cluster/alert/outcome.hpp"
#include "cluster/alert/settings/jobstats_config.hpp"

namespace gpuwhy::alert {

/// Takes sacct's rows through each entry's filters and rule. Only the summaries of jobs that pass
/// some entry's filters are unpacked, a batch to a thread, and none is kept.
class Screening {
 public:
  /// With `server`, the figures come from there and not from the summaries. Throws if the settings
  /// name a source that cannot be had.
  Screening(Config& config, const Request& request, Prometheus* server, Jobstats& jobstats);

  void add(const SacctRow& row);

  /// Call once.
  Outcome finish(const GpuTable& table);

 private:
  /// What an entry does with a job.
  enum class Interest : unsigned char { kNone, kCounts, kJudges };

  struct Batch {
    std::vector<Job> jobs;
    std::vector<Interest> interests;            ///< For each job, one for each entry.
    std::map<std::size_t, std::size_t> trails;  ///< By job.
    std::vector<std::string> comments;
    std::size_t comment_bytes = 0;
    std::vector<Usage> usages;

    void add(Job&& job, const std::vector<Interest>& its_interests,
             std::optional<std::size_t> trail);
  };

  std::vector<Interest> interests_in(const Job& job, const SacctRow& row, const Place& place,
                                     Trail* trail);
  void hand_over();
  void judge_from(Prometheus& server, Batch& batch);
  void judge(const Batch& batch);
  Ruling judge(const Job& job, const Usage& usage, std::size_t entry, Interest interest);
  void gather_cases(std::size_t entry);
  void diagnose_cases(const GpuTable& table);

  Config& config_;
  const Request& request_;
  Prometheus* server_;
  Prometheus* jobstats_server_ = nullptr;  // For running jobs, where there is no `server_`.
  std::optional<JobstatsDatabase> database_;
  double window_start_s_;
  Places places_;
  Outcome outcome_;
  Batch open_;
  Batch running_;
  std::deque<std::future<Batch>> unpacking_;
};

}  // namespace gpuwhy::alert
