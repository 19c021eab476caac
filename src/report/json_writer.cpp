#include "report/json_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/text.hpp"

namespace gpuwhy {

void JsonWriter::literal(std::string_view token) {
  if (buffer_.size() > 1 << 16) {
    output_(buffer_);
    buffer_.clear();
  }
  if (needs_comma_) buffer_ += token == "{" ? ",\n" : ", ";
  buffer_ += token;
  needs_comma_ = true;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  literal("\"");
  buffer_ += name;
  buffer_ += "\": ";
  needs_comma_ = false;
  return *this;
}

void JsonWriter::number(double value, int decimals) {
  if (!std::isfinite(value)) {
    null();
    return;
  }
  long long scale = 1;
  for (int i = 0; i < decimals; ++i) scale *= 10;
  const double scaled = std::abs(value) * static_cast<double>(scale);
  if (scaled >= 1e18) {  // Too much for a long long.
    literal(fmt::to_string(value));
    return;
  }
  const long long steps = std::llround(scaled);
  literal(value < 0 && steps > 0 ? "-" : "");
  buffer_ += fmt::format_int(steps / scale).c_str();
  if (decimals == 0) return;
  buffer_ += '.';
  buffer_ += fmt::format_int(scale + steps % scale).c_str() + 1;
}

void JsonWriter::text(std::string_view value) {
  literal("\"");
  const auto is_plain = [](unsigned char c) {
    return c >= 0x20 && c < 0x7F && c != '"' && c != '\\';
  };
  if (std::ranges::all_of(value, is_plain)) {
    buffer_ += value;
  } else {
    for (const char c : valid_utf8(value)) {
      const auto byte = static_cast<unsigned char>(c);
      if (is_plain(byte) || byte >= 0x80) {
        buffer_ += c;
      } else {
        buffer_ +=
            byte == '"' || byte == '\\' ? std::string{'\\', c} : fmt::format("\\u{:04x}", byte);
      }
    }
  }
  buffer_ += '"';
}

void JsonWriter::finish() {
  buffer_ += '\n';
  output_(buffer_);
  buffer_.clear();
}

}  // namespace gpuwhy
