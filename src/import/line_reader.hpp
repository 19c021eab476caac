#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/io.hpp"

namespace gpuwhy {

/// Yields a log's lines, trimmed, without a byte order mark or the NUL runs that a crash leaves.
class LineReader {
 public:
  static constexpr std::size_t kMostLineBytes = 1 << 20;

  explicit LineReader(Input& input);

  /// The next line that is not blank, valid until the next call. Throws on an overlong one.
  std::optional<std::string_view> next();

  /// Whether the line just read ended the input without a newline, and so may have been cut.
  bool unterminated() const { return unterminated_; }

 private:
  std::string_view assemble_line();

  Input& input_;
  std::string assembled_;
  std::size_t number_ = 0;
  bool unterminated_ = false;
};

}  // namespace gpuwhy
