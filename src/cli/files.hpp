#pragma once

// Whole files that a command reads, or saves as it goes.

#include "model/error.hpp"
#include "model/io.hpp"

namespace gpuwhy {

/// "-" is standard input. Throws `InputError`.
Fd open_to_read(const std::string& path);

/// What `read` makes of the file. Its `InputError` gets the file's name.
auto read_file(const std::string& path, const auto& read) try {
  const Fd file = open_to_read(path);
  Input input(file.get());
  return read(input);
} catch (const InputError& error) {
  throw Error(path + " " + error.what());
}

/// A file that is replaced whole, so that a killed run leaves a readable one.
class SavedFile {
 public:
  /// Finds out now whether it can be written, and leaves what is there alone. An empty path is
  /// none.
  explicit SavedFile(std::string path);

  /// A stream or a pipe gets only the `last` text.
  void save(std::string_view text, bool last = true) const;

 private:
  bool is_replaceable() const;
  void write_draft(std::string_view text) const;

  std::string path_, draft_;
};

}  // namespace gpuwhy
