// Users who ask for far more CPU memory than their jobs use.

#include "base/text.hpp"
#include "cluster/alert/all_alerts.hpp"
#include "cluster/alert/rules/shared/users.hpp"

namespace gpuwhy::alert {
namespace {

struct MemoryJob {
  double waste;  ///< Unused TB-hours.
  std::string id;
  HostMemory memory;
  double used_share, cores, hours;

  TableRow row() const {
    return {id,
            gigabytes(memory.used_gib),
            gigabytes(memory.allocated_gib),
            std::isfinite(used_share) ? percent(100 * used_share) : "--",
            whole(cores),
            one_decimal(hours)};
  }
};

class ExcessCpuMemory final : public Rule {
 public:
  explicit ExcessCpuMemory(Section& entry)
      : allowed_tb_hours_(entry.needed_number("tb_hours_threshold")),
        most_overall_(entry.needed_number("ratio_threshold")),
        most_mean_(entry.needed_number("mean_ratio_threshold")),
        most_median_(entry.needed_number("median_ratio_threshold")),
        node_cores_(entry.number("cores_per_node", kMissing, 1, INFINITY)),
        node_gib_(entry.number("mem_per_node", kMissing, 1, INFINITY)),
        cores_fraction_(entry.number("cores_fraction", kMissing, 0, INFINITY)),
        top_users_(entry.count("num_top_users", 15, 0)),
        mailed_jobs_(entry.count("num_jobs_display", 10, 0)),
        lists_all_(entry.flag("show_all_users", false)) {
    const std::vector<std::string> partitions = entry.list("partitions");
    if (entry.flag("combine_partitions", false))
      combined_partitions_ = with_commas_between(std::set(partitions.begin(), partitions.end()));
  }

  Ruling add(const Job& job, const Usage& usage) override {
    if (job.state == "OUT_OF_MEMORY") return {false, "it ran out of memory"};
    // Neither of the two tests of a node's share holds if one of its settings is missing.
    if (over(job.cores / job.nodes, cores_fraction_ * node_cores_))
      return {false, "it had more than cores_fraction of its nodes"};
    const Measured<HostMemory> memory = host_memory_as_recorded(usage);
    if (!memory) return Ruling::lacking(memory.error());
    if (at_most(memory->allocated_gib / job.cores, node_gib_ / node_cores_))
      return {false, "it had no more than its cores' share of mem_per_node"};

    const double used = memory->used_gib * hours_of(job) / 1000;
    const double allocated = memory->allocated_gib * hours_of(job) / 1000;
    const std::string& partition =
        combined_partitions_.empty() ? job.partition : combined_partitions_;
    Group& group = under_names(groups_, {partition, job.user});
    if (group.jobs++ == 0) {
      group.partition = partition;
      group.user = job.user;
    }
    group.tb_hours.add(used, allocated);
    group.unused_tb_hours.add(allocated - used);
    group.cpu_hours.add(job.counted_s * job.cores / 3600);
    User& user = users_[job.user];
    user.take(job, usage, allocated - used);
    user.worst_jobs.offer(
        {allocated - used, job.id, *memory, used / allocated, job.cores, hours_of(job)},
        mailed_jobs_);
    return {true, "it counts towards its user's unused memory"};
  }

  Verdicts finish(int days, double /*now_unix_s*/) override {
    std::erase_if(groups_,
                  [](const auto& group) { return group.second.tb_hours.allocated() == 0; });
    double all_tb_hours = 0;
    for (const Group* group : in_order(groups_)) all_tb_hours += group->tb_hours.allocated();
    Listing listing{.table = Table({{"User"},
                                    {"Unused", Column::kNumber, "(TB-Hrs)"},
                                    {"Used", Column::kNumber, "(TB-Hrs)"},
                                    {"Ratio", Column::kTwoDecimals, "Overall"},
                                    {"Ratio ", Column::kTwoDecimals, "Mean"},
                                    {" Ratio", Column::kTwoDecimals, "Median"},
                                    {"Proportion", Column::kTwoDecimals},
                                    {"CPU-Hrs", Column::kNumber},
                                    {"Jobs", Column::kNumber}}),
                    .titles_if_empty = {"User", "Proportion", "Mem-Hrs-Unused", "Mem-Hrs-Used",
                                        "Ratio", "Mean-Ratio", "Median-Ratio", "CPU-Hrs", "Jobs"}};
    std::size_t rank = 0;
    for (const Group* group :
         ranked(groups_, [](const Group& one) { return one.unused_tb_hours.value(); })) {
      if (++rank > top_users_) break;
      const bool is_flagged = group->unused() > allowed_tb_hours_ &&
                              group->overall() <= most_overall_ && group->mean() <= most_mean_ &&
                              group->median() <= most_median_;
      User& user = users_.at(group->user);
      if (is_flagged) user.flagged.push_back(group);
      if (!is_flagged && !lists_all_) continue;
      user.is_listed = true;
      listing.numbers.push_back(rank);
      listing.table.add({group->user, whole(group->unused()), whole(group->tb_hours.used()),
                         two_decimals(group->overall()), two_decimals(group->mean()),
                         two_decimals(group->median()),
                         two_decimals(to_hundredths(group->tb_hours.allocated() / all_tb_hours)),
                         whole(group->cpu_hours.value()), std::to_string(group->jobs)});
    }
    Verdicts verdicts{.listings = {listing}};
    for (const User* user : in_order(users_)) verdicts.offenders.push_back(offender(*user, days));
    return verdicts;
  }

 private:
  /// One user's jobs in one partition.
  struct Group {
    std::string partition, user;
    std::size_t jobs = 0;
    Ratios tb_hours;
    Sum unused_tb_hours, cpu_hours;

    // The thresholds act on the figures as the report shows them.
    double unused() const { return std::nearbyint(unused_tb_hours.value()); }
    double overall() const { return to_hundredths(tb_hours.overall()); }
    double mean() const { return to_hundredths(tb_hours.mean()); }
    double median() const { return to_hundredths(tb_hours.median()); }
  };

  struct User : UserJobs {
    WorstJobs<MemoryJob> worst_jobs;
    std::vector<const Group*> flagged;  // The worst first.
    bool is_listed = false;
  };

  Offender offender(const User& user, int days) const {
    Offender found = user.offender({{"CASE", which_jobs(mailed_jobs_, user.jobs)}});
    found.listed = user.is_listed;
    found.to_be_mailed = !user.flagged.empty();
    found.standing = fmt::format(
        "{} is {}among the num_top_users who meet tb_hours_threshold and the thresholds of the "
        "ratios.",
        found.user, found.to_be_mailed ? "" : "not ");
    if (!found.to_be_mailed) return found;

    std::set<std::string> partitions;
    found.log = Table({{"Mem-Hrs-Unused"}, {"Ratio"}});
    for (const Group* group : user.flagged) {
      partitions.insert(group->partition);
      const std::string ratio = two_decimals(group->overall());
      found.log.add(
          {whole(group->unused()), ratio.ends_with('0') ? one_decimal(group->overall()) : ratio});
    }
    const Group& worst = *user.flagged.front();
    found.figures = {{"tb_hours", worst.unused_tb_hours.value()},
                     {"used_pct", 100 * worst.tb_hours.overall()}};
    found.placeholders["PARTITIONS"] = printable(with_commas_between(partitions));
    found.placeholders["PERCENT"] = percent(100 * worst.mean());
    found.placeholders["UNUSED"] = whole(worst.unused());
    if (known(node_gib_))
      found.placeholders["NUM-WASTED-NODES"] =
          whole(worst.unused() / (days * 24) / (node_gib_ / 1000));
    user.worst_jobs.show({{"JobID"},
                          {"Memory-Used"},
                          {"Memory-Allocated"},
                          {"Percent-Used"},
                          {"Cores", Column::kNumber},
                          {"Hours", Column::kNumber}},
                         found);
    return found;
  }

  double allowed_tb_hours_, most_overall_, most_mean_, most_median_;
  double node_cores_, node_gib_, cores_fraction_;
  std::size_t top_users_, mailed_jobs_;
  bool lists_all_;
  std::string combined_partitions_;  // Empty if each partition stands alone.
  ByName<Group> groups_;
  ByName<User> users_;
};

}  // namespace

constinit const Alert kExcessCpuMemory = {.name = "excess-cpu-memory",
                                          .help = "Find users who ask for too much CPU memory",
                                          .report_title = "Users Allocating Excess CPU Memory",
                                          .email_subject = "Jobs Requesting Too Much CPU Memory",
                                          .history_title = "EXCESS CPU MEMORY",
                                          .jobs = Alert::Jobs::kAll,
                                          .make_rule = make<ExcessCpuMemory>};

}  // namespace gpuwhy::alert
