// Users who ask for far more time than their jobs take.

#include "cluster/alert/all_alerts.hpp"
#include "cluster/alert/rules/shared/users.hpp"

namespace gpuwhy::alert {
namespace {

/// "1-02:03:04", as Slurm writes it.
std::string slurm_time(double seconds) {
  const auto all = static_cast<std::uint64_t>(std::min(seconds, 1e15));
  const std::string clock =
      fmt::format("{:02}:{:02}:{:02}", all / 3600 % 24, all / 60 % 60, all % 60);
  return all < 86'400 ? clock : fmt::format("{}-{}", all / 86'400, clock);
}

struct TimedJob {
  double waste;  ///< Unused hours of its cores or GPUs.
  std::string id;
  double elapsed_s, limit_s, used_share, cores, gpus;

  TableRow row() const {
    return {id,
            slurm_time(elapsed_s),
            slurm_time(limit_s),
            percent(100 * used_share),
            whole(cores),
            whole(gpus)};
  }
};

class ExcessiveTime final : public Rule {
 public:
  ExcessiveTime(Section& entry, Unit unit)
      : unit_(unit),
        allowed_hours_(entry.needed_number("absolute_thres_hours")),
        fair_overall_(entry.needed_number("overall_ratio_threshold")),
        fair_mean_(entry.number("mean_ratio_threshold", 1, 0, INFINITY)),
        fair_median_(entry.number("median_ratio_threshold", 1, 0, INFINITY)),
        top_users_(entry.count("num_top_users", 10, 0)),
        mailed_jobs_(entry.count("num_jobs_display", 10, 0)),
        lists_all_(entry.flag("show_all_users", false)) {}

  Ruling add(const Job& job, const Usage& usage) override {
    if (job.state != "COMPLETED") return {false, "it did not complete"};
    if (!(job.limit_s > 0)) return {false, "it had no time limit of its own"};
    // If only a part of the job counts, so does that part of its limit.
    const double limit_s = job.limit_s * (job.counted_s / job.elapsed_s);
    const double units = units_of(job, unit_);
    const double used = job.counted_s * units / 3600, allocated = limit_s * units / 3600;
    const double unused = (limit_s - job.counted_s) * units / 3600;
    User& user = users_[job.user];
    user.take(job, usage, unused);
    user.hours.add(used, allocated);
    user.unused_hours.add(unused);
    if (units == 0) return {false, "it had no GPU"};
    user.worst_jobs.offer(
        {unused, job.id, job.elapsed_s, job.limit_s, used / allocated, job.cores, job.gpus},
        mailed_jobs_);
    return {true, "it counts towards its user's unused time"};
  }

  Verdicts finish(int /*days*/, double /*now_unix_s*/) override {
    std::erase_if(users_, [](const auto& user) { return user.second.hours.allocated() == 0; });
    std::vector<User*> users = ranked(users_, [](const User& user) { return user.hours.used(); });
    for (std::size_t i = 0; i < users.size(); ++i) users[i]->rank_by_use = i + 1;
    std::ranges::stable_sort(users, std::greater(),
                             [](const User* user) { return user->unused_hours.value(); });

    const std::string unit = name_of(unit_);
    Table report({{"User"},
                  {unit + "-Hours ", Column::kNumber, "(Unused)"},
                  {unit + "-Hours", Column::kNumber, "(Used)"},
                  {"Ratio", Column::kTwoDecimals, "Overall"},
                  {"Ratio ", Column::kTwoDecimals, "Mean"},
                  {" Ratio", Column::kTwoDecimals, "Median"},
                  {unit + "-Rank", Column::kNumber},
                  {"Jobs", Column::kNumber}});
    Verdicts verdicts;
    for (const User* user : users) {
      const Offender& found =
          verdicts.offenders.emplace_back(offender(*user, verdicts.offenders.size() + 1));
      if (!found.listed) continue;
      const Ratios& hours = user->hours;
      report.add({found.user, whole(user->unused_hours.value()), whole(hours.used()),
                  two_decimals(to_hundredths(hours.overall())),
                  two_decimals(to_hundredths(hours.mean())),
                  two_decimals(to_hundredths(hours.median())), std::to_string(user->rank_by_use),
                  std::to_string(user->jobs)});
    }
    const bool is_cpu = unit_ == Unit::kCpu;
    verdicts.listings = {
        {.table = report,
         .titles_if_empty = {"User", is_cpu ? "CPU-Hours-Unused" : "GPU-Hours-Unused",
                             is_cpu ? "CPU-Hours" : "GPU-Hours", "Ratio-Overall", "Ratio-Mean",
                             "Ratio-Median", is_cpu ? "CPU-Rank" : "GPU-Rank", "Jobs"}}};
    return verdicts;
  }

 private:
  struct User : UserJobs {
    Ratios hours;
    Sum unused_hours;
    WorstJobs<TimedJob> worst_jobs;
    std::size_t rank_by_use = 0;
  };

  bool is_top(std::size_t rank) const { return top_users_ == 0 || rank <= top_users_; }

  /// Why the user is not mailed, as a clause; empty if they are.
  std::string_view excuse(const User& user, std::size_t rank) const {
    if (!is_top(rank)) return "beyond num_top_users";
    if (at_most(user.unused_hours.value(), allowed_hours_)) return "within absolute_thres_hours";
    if (at_least(user.hours.overall(), fair_overall_)) return "up to overall_ratio_threshold";
    if (at_least(user.hours.mean(), fair_mean_)) return "up to mean_ratio_threshold";
    return at_least(user.hours.median(), fair_median_) ? "up to median_ratio_threshold" : "";
  }

  Offender offender(const User& user, std::size_t rank) const {
    const std::string unit = name_of(unit_);
    const std::string unused = whole(user.unused_hours.value());
    const std::string_view why_not = excuse(user, rank);
    Offender found = user.offender({{"CASE", which_jobs(mailed_jobs_, user.jobs)},
                                    {"MODE-UPPER", unit},
                                    {"AVERAGE", whole(100 * user.hours.mean())},
                                    {"UNUSED-HOURS", unused},
                                    {"NUM-JOBS-DISPLAY", std::to_string(user.jobs)}});
    found.to_be_mailed = why_not.empty();
    found.listed = found.to_be_mailed || (lists_all_ && is_top(rank));
    found.standing = fmt::format("With {} unused {}-hours, {} is number {}: {}.", unused, unit,
                                 found.user, rank, why_not.empty() ? "listed" : why_not);
    found.figures = {{"hours", user.unused_hours.value()},
                     {"used_pct", 100 * user.hours.overall()}};
    if (!found.to_be_mailed) return found;
    std::vector<Column> columns = {{"JobID"},
                                   {"Time-Used"},
                                   {"Time-Allocated"},
                                   {"Percent-Used"},
                                   {"CPU-Cores", Column::kNumber}};
    if (unit_ == Unit::kGpu) columns.push_back({"GPUs", Column::kNumber});
    user.worst_jobs.show(columns, found);
    found.log = one_row({{unit + "-Hours-Unused"}, {"Jobs"}}, {unused, std::to_string(user.jobs)});
    return found;
  }

  Unit unit_;
  double allowed_hours_, fair_overall_, fair_mean_, fair_median_;
  std::size_t top_users_, mailed_jobs_;
  bool lists_all_;
  ByName<User> users_;
};

}  // namespace

constinit const Alert kExcessiveTimeGpu = {
    .name = "excessive-time-gpu",
    .help = "Find users whose GPU jobs ask for too much time",
    .report_title = "Excessive Run Time Limits for GPU Jobs",
    .email_subject = "Requesting Too Much Time for GPU Jobs",
    .history_title = "EXCESSIVE TIME LIMITS (GPU)",
    .folder = "excessive_time_limits_gpu",
    .jobs = Alert::Jobs::kAll,
    .heeds_running_jobs = false,
    .make_rule = make<ExcessiveTime, Unit::kGpu>};

constinit const Alert kExcessiveTimeCpu = {
    .name = "excessive-time-cpu",
    .help = "Find users whose CPU jobs ask for too much time",
    .report_title = "Excessive Run Time Limits for CPU Jobs",
    .email_subject = "Requesting Too Much Time for CPU Jobs",
    .history_title = "EXCESSIVE TIME LIMITS (CPU)",
    .folder = "excessive_time_limits_cpu",
    .jobs = Alert::Jobs::kAll,
    .heeds_running_jobs = false,
    .make_rule = make<ExcessiveTime, Unit::kCpu>};

}  // namespace gpuwhy::alert
