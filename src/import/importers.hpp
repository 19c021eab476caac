#pragma once

#include <gpuwhy/bench/results.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "import/stamp.hpp"
#include "model/error.hpp"
#include "model/io.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

/// What the user knows that a log may not say.
struct ImportOptions {
  double interval_s = kMissing;
  std::string gpu_name;
  std::vector<std::string> columns;
  std::optional<DateOrder> date_order;
  /// Where benchmark results go. Without it they are refused.
  std::optional<bench::Results>* benchmarks = nullptr;
};

/// The first lines of a file.
using Head = std::span<const std::string>;

struct Importer {
  bool (*recognises)(Head head, const ImportOptions& options);
  void (*read)(Head head, Input& input, const ImportOptions& options, RecordingSink& sink);
};

extern const Importer kDcgmiImporter;
extern const Importer kDmonImporter;
extern const Importer kNcuImporter;
extern const Importer kNsysImporter;
extern const Importer kSmiCsvImporter;
extern const Importer kSmiTableImporter;
extern const Importer kHeaderlessCsvImporter;

/// An input that is no recording or log, or holds no samples.
struct NotALog : InputError {
  using InputError::InputError;
};

/// Streams a recording or log to `sink`, telling its packing and format from its content.
void import_input(Input& input, const ImportOptions& options, RecordingSink& sink);

}  // namespace gpuwhy
