#include "import/line_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "model/error.hpp"
#include "model/text.hpp"

namespace gpuwhy {

LineReader::LineReader(Input& input) : input_(input) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (input.peek(kByteOrderMark.size()).starts_with(kByteOrderMark)) {
    input.skip(kByteOrderMark.size());
  }
}

std::optional<std::string_view> LineReader::next() {
  for (std::string_view bytes = input_.peek(1); !bytes.empty(); bytes = input_.peek(1)) {
    ++number_;
    const std::size_t end = bytes.find('\n');
    std::string_view line = bytes.substr(0, end);
    if (end <= kMostLineBytes && line.find('\0') == std::string_view::npos) {
      input_.skip(end + 1);
    } else {
      line = assemble_line();
    }
    if (line = trim(line); !line.empty()) return line;
  }
  return std::nullopt;
}

std::string_view LineReader::assemble_line() {
  assembled_.clear();
  for (std::string_view bytes = input_.peek(1); !bytes.empty(); bytes = input_.peek(1)) {
    const std::string_view part = bytes.substr(0, bytes.find('\n'));
    std::ranges::remove_copy(part, std::back_inserter(assembled_), '\0');
    if (assembled_.size() > kMostLineBytes) {
      throw InputError(
          fmt::format("has a line of over 1 MiB (line {}), which no GPU log has. Check that it is "
                      "the right file.",
                      number_));
    }
    input_.skip(std::min(part.size() + 1, bytes.size()));
    if (part.size() < bytes.size()) return assembled_;
  }
  unterminated_ = true;
  return assembled_;
}

}  // namespace gpuwhy
