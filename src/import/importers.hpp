#pragma once

#include <string>
#include <string_view>

#include "model/io.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

/// What the user knows that a log may not say.
struct ImportOptions {
  double interval_s = kMissing;
  std::string gpu_name;
};

struct Importer {
  /// Whether a file that starts with `head` is in this format.
  bool (*recognises)(std::string_view head);
  void (*read)(Input& input, const ImportOptions& options, RecordingSink& sink);
};

extern const Importer kSmiCsvImporter;
extern const Importer kDmonImporter;

/// How much of a file `recognises` sees.
inline constexpr std::size_t kHeadBytes = 1 << 16;

/// Streams a recording or log to `sink`, telling its format from its content.
void import_input(Input& input, const ImportOptions& options, RecordingSink& sink);

/// The same for a path, or "-" for standard input. An `Error` starts with the path.
void import_file(const std::string& path, const ImportOptions& options, RecordingSink& sink);

}  // namespace gpuwhy
