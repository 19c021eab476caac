#pragma once

#include "import/importers.hpp"

namespace gpuwhy {

/// The files that `paths` name, with each folder replaced by those in and below it.
std::vector<std::string> files_named(const std::vector<std::string>& paths);

/// Streams files, folders or "-", standard input, to `sink`. Among several, a log that names no
/// host takes one from its file's name. An `Error` starts with the path.
void import_files(const std::vector<std::string>& paths, const ImportOptions& options,
                  RecordingSink& sink);

}  // namespace gpuwhy
