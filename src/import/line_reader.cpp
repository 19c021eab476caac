#include "import/line_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "model/error.hpp"
#include "model/text.hpp"

namespace gpuwhy {
namespace {

constexpr char kEscape = '\x1b';
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

bool is_plain(std::string_view line) {
  unsigned char odd = 0;  // No early exit, so that the loop is vectorised.
  for (const char c : line) {
    odd |= static_cast<unsigned char>(c == '\0' || c == kEscape || c == kNoBreakSpace[0]);
  }
  return odd == 0;
}

/// Drops a terminal's colour codes, and turns a web page's no-break spaces into blanks.
void undo_pasting(std::string& line) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const std::string_view rest = std::string_view(line).substr(at);
    if (rest.starts_with("\x1b[")) {
      at += std::min(rest.find_first_not_of("0123456789;?", 2), rest.size());
    } else if (rest.starts_with(kNoBreakSpace)) {
      line[kept++] = ' ';
      ++at;
    } else {
      line[kept++] = rest.front();
    }
  }
  line.resize(kept);
}

}  // namespace

LineReader::LineReader(Input& input) : input_(input) {
  // Excel's "CSV (Macintosh)" ends lines with a carriage return alone.
  const std::string_view head = head_of(input);
  if (std::ranges::count(head, '\n') <= 1 && std::ranges::count(head, '\r') > 1) line_end_ = '\r';
}

std::optional<std::string_view> LineReader::next() {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  for (std::string_view bytes = input_.peek(1); !bytes.empty(); bytes = input_.peek(1)) {
    ++number_;
    const std::size_t end = bytes.find(line_end_);
    std::string_view line = bytes.substr(0, end);
    if (end <= kMostLineBytes && is_plain(line)) {
      input_.skip(end + 1);
    } else {
      assemble_line();
      undo_pasting(assembled_);
      line = assembled_;
    }
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    if (!trim(line).empty()) return line;
  }
  return std::nullopt;
}

void LineReader::assemble_line() {
  assembled_.clear();
  for (std::string_view bytes = input_.peek(1); !bytes.empty(); bytes = input_.peek(1)) {
    const std::string_view part = bytes.substr(0, bytes.find(line_end_));
    std::ranges::remove_copy(part, std::back_inserter(assembled_), '\0');
    if (assembled_.size() > kMostLineBytes) {
      throw InputError(
          fmt::format("has a line of over 1 MiB (line {}), which no GPU log has. Check that it is "
                      "the right file.",
                      number_));
    }
    input_.skip(std::min(part.size() + 1, bytes.size()));
    if (part.size() < bytes.size()) return;
  }
  unterminated_ = !assembled_.ends_with('\r');
}

std::vector<std::string> head_lines(std::string_view head) {
  Input input(-1, head);
  LineReader reader(input);
  std::vector<std::string> lines;
  while (const auto line = reader.next()) lines.emplace_back(*line);
  if (head.size() >= kHeadBytes && !lines.empty()) lines.pop_back();
  return lines;
}

}  // namespace gpuwhy
