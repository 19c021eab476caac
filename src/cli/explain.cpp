#include <fmt/format.h>

#include <filesystem>

#include "analysis/analyzer.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "import/importers.hpp"
#include "model/gpu_table.hpp"
#include "report/csv.hpp"

namespace gpuwhy {
namespace {

std::string gpu_named(const std::string& name, RecordingSink& sink) {
  if (name.empty()) return name;
  const Expected<std::string> resolved = resolve_gpu_name(name);
  if (resolved) return *resolved;
  sink.on_warning(
      fmt::format("--from: {}, so its power limit and SM count are not known.", resolved.error()));
  return name;
}

void check_csv_path(const std::string& csv_path, const Arguments& files, bool as_json,
                    const Options& options) {
  if (csv_path == "-" && as_json) options.reject("--csv - and --json both need standard output");
  for (const std::string& file : files) {
    std::error_code error;
    if (std::filesystem::equivalent(file, csv_path, error)) {
      options.reject(fmt::format("--csv: {} is an input, and would be lost", csv_path));
    }
  }
}

}  // namespace

int explain_main(const Arguments& arguments) {
  Options options("explain", "FILE...",
                  "Says what the GPU did, from gpuwhy's recordings, nvidia-smi --query-gpu CSV or "
                  "nvidia-smi dmon output. '-' is standard input. Several files, one a node, make "
                  "one report.");
  ImportOptions import;
  bool as_json = false;
  std::string csv_path;
  options.flag("--json", as_json, "Write the report as JSON");
  options.text("--csv", "FILE", csv_path, "Also write every sample as CSV; '-' writes only that");
  options.duration("--interval", import.interval_s,
                   "Time between the samples of a log without times");
  options.text("--from", "GPU", import.gpu_name,
               "The GPU of a log that does not name it, such as T4");
  const Arguments files = options.parse(arguments);
  if (files.empty()) options.reject("explain needs a file");
  check_csv_path(csv_path, files, as_json, options);

  Analyzer analyzer;
  import.gpu_name = gpu_named(import.gpu_name, analyzer);
  FanOut sinks;
  sinks.add(analyzer);
  // Created at the first rows, so that an input that cannot be read leaves the old file alone.
  std::optional<Output> csv_file;
  CsvWriter csv([&](std::string_view text) {
    if (!csv_file) csv_file = Output::create(csv_path);
    csv_file->write(text);
  });
  if (!csv_path.empty()) sinks.add(csv);
  for (const std::string& file : files) import_file(file, import, sinks);

  const Findings findings = analyzer.finish();
  if (csv_path == "-") {
    print_warnings(findings.warnings);
  } else {
    print_report(findings, as_json);
  }
  return 0;
}

}  // namespace gpuwhy
