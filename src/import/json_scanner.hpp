#pragma once

#include <string>

#include "model/io.hpp"

namespace gpuwhy {

/// Yields the tokens of JSON of any size. It checks nothing, because profilers write `inf`, raw
/// control characters and stray commas, and a cut file should give what it has.
class JsonScanner {
 public:
  enum class Token : unsigned char { kOpen, kClose, kKey, kValue, kEnd };

  explicit JsonScanner(Input& input) : input_(input) {}

  Token next();

  /// Of the key or value just read; a long one is cut.
  const std::string& text() const { return text_; }

 private:
  int peek();
  int take();
  int peek_past_blanks();
  void read_string();
  void read_escape();

  Input& input_;
  std::string text_;
};

}  // namespace gpuwhy
