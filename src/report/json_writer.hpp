#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace gpuwhy {

/// Writes JSON as it goes: a long recording's phases would not fit in memory as a tree.
class JsonWriter {
 public:
  using Output = std::function<void(std::string_view)>;

  explicit JsonWriter(Output output) : output_(std::move(output)) {}

  /// Names the next value of an object.
  JsonWriter& key(std::string_view name);

  void object(const auto& members) { nest('{', '}', members); }

  /// Calls `element` with each of `items`.
  void array(const auto& items, const auto& element) {
    nest('[', ']', [&] {
      for (const auto& item : items) element(item);
    });
  }

  void texts(const auto& items) {
    array(items, [&](std::string_view item) { text(item); });
  }

  /// A long array, without blanks, of what `value_of` gives for each of `items`.
  void numbers(const auto& items, int decimals, const auto& value_of) {
    array(items, [&](const auto& item) {
      if (std::exchange(needs_comma_, false)) buffer_ += ',';
      number(value_of(item), decimals);
    });
  }

  /// Rounded to at most `decimals`; null if it is not a finite number.
  void number(double value, int decimals);
  void integer(std::size_t value) { literal(std::to_string(value)); }
  void boolean(bool value) { literal(value ? "true" : "false"); }
  void text(std::string_view value);
  void text_or_null(std::string_view value) { value.empty() ? null() : text(value); }
  void null() { literal("null"); }

  /// Ends the document.
  void finish();

 private:
  void nest(char open, char close, const auto& content) {
    literal({&open, 1});
    needs_comma_ = false;
    content();
    buffer_ += close;
    needs_comma_ = true;
  }

  void literal(std::string_view token);

  Output output_;
  std::string buffer_;
  bool needs_comma_ = false;
};

}  // namespace gpuwhy
