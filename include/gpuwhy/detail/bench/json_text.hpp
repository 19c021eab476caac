#pragma once

#include <gpuwhy/detail/bench/text.hpp>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace gpuwhy::bench::internal {

/// A JSON value, as its text.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json() = default;
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(double value) : text_(std::isfinite(value) ? digits(value, 12) : "null") {}
  Json(int value) : text_(std::to_string(value)) {}
  Json(std::size_t value) : text_(std::to_string(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(std::string_view value) : text_("\"") {
    for (const char c : detail::replace_where(value, [](char32_t) { return false; })) {
      if (static_cast<unsigned char>(c) < 0x20) {
        text_.append("\\u00").append({"01"[c >> 4], "0123456789abcdef"[c & 15]});
      } else {
        text_.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
      }
    }
    text_ += '"';
  }

  /// For a number that is decimal text already.
  static Json number(std::string text) {
    Json json;
    json.text_ = std::move(text);
    return json;
  }

  static Json object(const Members& members) {
    return nest('{', '}', members, [](const auto& member) {
      return Json(member.first).text_ + ":" + member.second.text_;
    });
  }

  template <class Items, class Element>
  static Json array(const Items& items, Element element) {
    return nest('[', ']', items, [&](const auto& item) { return Json(element(item)).text_; });
  }
  template <class Items>
  static Json array(const Items& items) {
    return array(items, [](const auto& item) { return item; });
  }

  const std::string& text() const { return text_; }

 private:
  template <class Items, class ToText>
  static Json nest(char open, char close, const Items& items, ToText to_text) {
    std::string text;
    for (const auto& item : items) text.append(text.empty() ? "" : ",").append(to_text(item));
    return number(open + text + close);
  }

  std::string text_ = "null";
};

}  // namespace gpuwhy::bench::internal
