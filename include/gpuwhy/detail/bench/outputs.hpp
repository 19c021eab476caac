#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <gpuwhy/detail/bench/command.hpp>
#include <gpuwhy/detail/bench/csv.hpp>
#include <gpuwhy/detail/bench/markdown.hpp>
#include <gpuwhy/detail/bench/nvbench_json.hpp>

namespace gpuwhy::bench::internal {

inline bool write_text(std::FILE* file, std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given
  return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
}

inline void say(const std::string& line) {
  write_text(stderr, "gpuwhy: " + printable(line) + "\n");
}

using Format = std::function<std::string(const Results&)>;

/// The files that the command names. Each is replaced whole, so a killed run leaves a readable one.
class Outputs {
 public:
  /// Finds out now whether they can be written, and leaves what is there alone.
  Outputs(std::vector<Destination> destinations, Format html)
      : destinations_(std::move(destinations)), html_(std::move(html)) {
    for (const Destination& to : destinations_) {
      if (to.format == "html" && !html_)
        throw UsageError(
            "Save with --json FILE, and make the page with `gpuwhy explain FILE --html PAGE`.");
      if (!is_replaceable(to)) continue;
      if (is_recording(to.path))
        throw UsageError(in_quotes(to.path) + " is a recording, and would be lost. Give --" +
                         to.format + " a new name.");
      write_file(draft_of(to), "", to);
      std::remove(draft_of(to).c_str());
    }
  }

  /// Streams and pipes get only the `last` call's results.
  void save(const Results& results, bool last) const {
    std::string failure;
    for (const Destination& to : destinations_) {
      try {
        if (last || is_replaceable(to)) write(to, text_for(to.format, results));
      } catch (const Error& error) {
        failure = error.what();
      }
    }
    if (!failure.empty() && last) throw Error(failure);
  }

  /// A file, and not a stream or a pipe.
  static bool is_replaceable(const Destination& to) {
    struct stat found{};
    if (to.is_standard_output() || to.path == "stderr") return false;
    return lstat(to.path.c_str(), &found) != 0 || S_ISREG(found.st_mode) || S_ISDIR(found.st_mode);
  }

 private:
  static bool is_recording(const std::string& path) {
    std::string head(8, '\0');
    if (std::FILE* file = std::fopen(path.c_str(), "rb")) {
      head.resize(std::fread(head.data(), 1, head.size(), file));
      std::fclose(file);
    }
    return head.find("GPUWHY") != std::string::npos;
  }

  static std::string draft_of(const Destination& to) {
    return to.path + "." + std::to_string(getpid()) + ".part";
  }

  [[noreturn]] static void fail(const Destination& to) {
    const std::string cause = std::strerror(errno);
    std::remove(draft_of(to).c_str());
    throw Error("--" + to.format + " " + in_quotes(to.path) + " cannot be written: " + cause + ".");
  }

  static void write_file(const std::string& path, const std::string& text, const Destination& to) {
    struct stat found{};
    if (stat(to.path.c_str(), &found) == 0 && S_ISDIR(found.st_mode)) {
      errno = EISDIR;
      fail(to);
    }
    std::FILE* file = std::fopen(path.c_str(), "wb");
    if (file == nullptr) fail(to);
    const bool written = write_text(file, text);
    if (std::fclose(file) != 0 || !written) fail(to);
  }

  static void write(const Destination& to, const std::string& text) {
    if (to.is_standard_output() || to.path == "stderr") {
      if (!write_text(to.is_standard_output() ? stdout : stderr, text)) fail(to);
    } else if (is_replaceable(to)) {
      write_file(draft_of(to), text, to);
      if (std::rename(draft_of(to).c_str(), to.path.c_str()) != 0) fail(to);
    } else {
      write_file(to.path, text, to);
    }
  }

  std::string text_for(const std::string& format, const Results& results) const {
    if (format == "md") return markdown(results);
    if (format == "csv") return results_csv(results);
    if (format == "html") return html_(results);
    return format == "json" ? results_json(results) : nvbench_json(results);
  }

  std::vector<Destination> destinations_;
  Format html_;
};

/// One line on a terminal, rewritten for each row.
class Progress {
 public:
  explicit Progress(bool wanted) : shown_(wanted && isatty(STDERR_FILENO) != 0) {}

  void begin_row(const std::string& label, std::size_t total) {
    if (done_ == 0) watch_ = {};
    const double left_s =
        watch_.seconds() / static_cast<double>(done_) * static_cast<double>(total - done_);
    show("[" + std::to_string(done_ + 1) + "/" + std::to_string(total) + "] " +
         (done_ >= 3 ? "about " + fixed(std::ceil(left_s), 0) + " s left: " : "") + label);
    ++done_;
  }

  void show(const std::string& line) const {
    if (shown_) write_text(stderr, "\r\033[K" + printable(line.substr(0, 79)));
  }

  void clear() const { show(""); }

 private:
  bool shown_;
  Stopwatch watch_;
  std::size_t done_ = 0;
};

}  // namespace gpuwhy::bench::internal
