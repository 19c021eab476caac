#include "cluster/base64.hpp"

#include <array>
#include <cstdint>

namespace gpuwhy {
namespace {

constexpr std::string_view kDigits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::uint8_t kNoDigit = 64;

constexpr std::array<std::uint8_t, 256> kValues = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(kNoDigit);
  for (std::uint8_t i = 0; i < kNoDigit; ++i) values[static_cast<unsigned char>(kDigits[i])] = i;
  return values;
}();

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = bits << 8 | (i < group.size() ? static_cast<unsigned char>(group[i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

bool from_base64(std::string_view text, std::string& bytes) {
  while (text.ends_with('=')) text.remove_suffix(1);
  bytes.resize((text.size() + 3) / 4 * 3);
  std::uint32_t seen = 0;
  char* out = bytes.data();
  for (std::size_t at = 0; at < text.size(); at += 4) {
    std::uint32_t bits = 0;
    for (std::size_t i = at; i < at + 4; ++i) {
      const std::uint32_t value =
          i < text.size() ? kValues[static_cast<unsigned char>(text[i])] : 0;
      seen |= value;
      bits = bits << 6 | value;
    }
    for (const int shift : {16, 8, 0}) *out++ = static_cast<char>(bits >> shift);
  }
  bytes.resize(text.size() * 3 / 4);
  return (seen & kNoDigit) == 0 && text.size() % 4 != 1;
}

}  // namespace gpuwhy
