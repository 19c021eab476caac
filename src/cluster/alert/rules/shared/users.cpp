#include "cluster/alert/rules/shared/users.hpp"

#include <numeric>

#include "base/text.hpp"

namespace gpuwhy::alert {

void UserJobs::take(const Job& job, const Usage& usage, double waste) {
  partitions.add(job);
  if (jobs++ > 0 && waste <= most_waste) return;
  most_waste = waste;
  if (!worst) worst = std::make_unique<Worst>();
  worst->job = job;
  worst->usage = usage;
}

Offender UserJobs::offender(const NameMap& settings) const {
  Offender found{.user = name(),
                 .placeholders = settings,
                 .jobs = jobs,
                 .job_ids = {printable(worst->job.id)},
                 .worst_job = worst->job,
                 .worst_usage = worst->usage};
  found.placeholders["PARTITIONS"] = printable(partitions.listed());
  found.placeholders["NUM-JOBS"] = std::to_string(jobs);
  return found;
}

void show_jobs(std::vector<Column> columns, std::vector<TableRow> rows, Offender& offender) {
  std::ranges::stable_sort(rows, {}, [](const TableRow& row) { return row.front(); });
  Table table(std::move(columns));
  if (!rows.empty()) offender.job_ids.clear();
  for (const TableRow& row : rows) {
    table.add(row);
    offender.job_ids.push_back(printable(row.front()));
  }
  offender.placeholders["TABLE"] = table.indented();
}

NameMap settings_for_mail(Section& entry,
                          std::initializer_list<std::pair<const char*, const char*>> keys) {
  NameMap values;
  for (const auto& [placeholder, key] : keys) {
    if (entry.has(key)) values[placeholder] = entry.text(key);
  }
  return values;
}

Table one_row(std::vector<Column> columns, const TableRow& row) {
  Table table(std::move(columns));
  table.add(row);
  return table;
}

RowNumbers from_one(std::size_t count) {
  RowNumbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

}  // namespace gpuwhy::alert
