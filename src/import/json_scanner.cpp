#include "import/json_scanner.hpp"

#include <charconv>

#include "model/text.hpp"

namespace gpuwhy {
namespace {

constexpr int kNothing = -1;
constexpr std::size_t kMostTextBytes = 1 << 14;

bool ends_word(int c) {
  return c <= ' ' || c == ',' || c == ':' || c == '"' || c == '{' || c == '}' || c == '[' ||
         c == ']';
}

}  // namespace

int JsonScanner::peek() {
  const std::string_view bytes = input_.peek(1);
  return bytes.empty() ? kNothing : static_cast<unsigned char>(bytes.front());
}

int JsonScanner::take() {
  const int c = peek();
  if (c != kNothing) input_.skip(1);
  return c;
}

int JsonScanner::peek_past_blanks() {
  while (peek() != kNothing && peek() <= ' ') take();
  return peek();
}

JsonScanner::Token JsonScanner::next() {
  while (peek_past_blanks() == ',' || peek() == ':') take();
  text_.clear();
  const int first = take();
  if (first == kNothing) return Token::kEnd;
  if (first == '{' || first == '[') return Token::kOpen;
  if (first == '}' || first == ']') return Token::kClose;
  if (first == '"') {
    read_string();
    return peek_past_blanks() == ':' ? Token::kKey : Token::kValue;
  }
  for (text_ = static_cast<char>(first); !ends_word(peek());) {
    const int c = take();
    if (text_.size() < kMostTextBytes) text_ += static_cast<char>(c);
  }
  return Token::kValue;
}

// A line's end closes a string too, so that one stray quote spoils one event and not all the rest.
void JsonScanner::read_string() {
  for (int c = take(); c != kNothing && c != '"' && c != '\n'; c = take()) {
    c == '\\' ? read_escape() : text_.push_back(static_cast<char>(c));
    if (text_.size() > kMostTextBytes) text_.resize(kMostTextBytes);
  }
}

void JsonScanner::read_escape() {
  const int c = take();
  const std::string_view digits = input_.peek(4).substr(0, 4);
  unsigned code = 0;
  if (c != 'u' || digits.size() < 4 ||
      std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.end()) {
    text_ += c == '"' || c == '\\' || c == '/' ? static_cast<char>(c) : ' ';
    return;
  }
  input_.skip(4);
  const auto tail = [&](int shift) { return static_cast<char>(0x80 | (code >> shift & 0x3F)); };
  if (code < 0x80) {
    text_ += static_cast<char>(code);
  } else if (code < 0x800) {
    text_ += {static_cast<char>(0xC0 | code >> 6), tail(0)};
  } else {
    text_ += {static_cast<char>(0xE0 | code >> 12), tail(6), tail(0)};
  }
}

}  // namespace gpuwhy
