#pragma once

// Plain text that fits a terminal. Everything given to it is made printable.

#include <string>
#include <vector>

namespace gpuwhy {

inline constexpr std::size_t kPageColumns = 100;

/// The parameters of an ANSI style such as "1;31"; empty for plain text.
using Style = std::string_view;
inline constexpr Style kDim = "2";

std::string styled(std::string_view text, Style style);

/// A word longer than `width`, such as a path, is left whole so that it can be copied.
std::vector<std::string> wrap(std::string_view text, std::size_t width);

class Page {
 public:
  explicit Page(bool colour) : colour_(colour) {}

  /// Wraps `lead` and `text` to the page, with the lead in `style`.
  void paragraph(std::string_view lead, std::string_view text, Style style = "1");
  void paragraph(std::string_view text) { paragraph("", text); }

  /// An empty line, unless the page is empty or ends with one.
  void space();

  struct Cell {
    std::string text;
    Style style;
  };
  using Row = std::vector<Cell>;

  /// Aligns the columns. The one numbered `wrapped` takes the room that the others leave.
  void table(std::vector<Row> rows, std::size_t wrapped);

  const std::string& text() const { return text_; }

 private:
  bool colour_;
  std::string text_;
};

}  // namespace gpuwhy
