#include "alert/violations.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "model/error.hpp"
#include "model/text.hpp"

namespace gpuwhy::alert {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostFileBytes = 1 << 26;

std::vector<std::string> cells_of(std::string_view line) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && !(quoted && line.substr(i).starts_with("\"\""))) {
      quoted = !quoted;
    } else if (line[i] == ',' && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
      if (line[i] == '"') ++i;
    }
  }
  return cells;
}

/// A spreadsheet would run a name that begins like a formula.
std::string cell_text(std::string_view given) {
  std::string text = printable(given);
  if (text.size() > 1 && text.find_first_of("=+-@") == 0) text.insert(0, "'");
  if (text.find_first_of(",\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::optional<WallTime> time_in(std::string_view cell) {
  // The others are how a spreadsheet saves it again.
  for (const char* pattern : {Violations::kTimePattern, "%m/%d/%Y %H:%M", "%m/%d/%y %H:%M",
                              "%m/%d/%Y %I:%M:%S %p", "%Y-%m-%d %H:%M:%S"}) {
    if (const auto time = WallTime::parse(trim(cell), pattern)) return time;
  }
  return std::nullopt;
}

std::string file_name_of(std::string_view user) {
  std::string name;
  for (const char c : user) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte >= ' ' && c != '/' && c != '%' && !(c == '.' && name.empty());
    name += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return name + ".csv";
}

std::string user_of(std::string_view stem) {
  std::string user;
  for (; !stem.empty(); stem.remove_prefix(1)) {
    unsigned byte = 0;
    const char* digits = std::to_address(stem.begin() + 1);
    const bool escape = stem.size() >= 3 && stem.front() == '%' &&
                        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    user += escape ? static_cast<char>(byte) : stem.front();
    if (escape) stem.remove_prefix(2);
  }
  return user;
}

[[noreturn]] void fail(std::string_view action, const std::string& path) {
  throw Error(fmt::format("cannot {} {}: {}. Check violation-logs-path and its permissions.",
                          action, path, system_error_text()));
}

}  // namespace

Violations::Violations(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::set<std::string_view> seen;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty() && seen.insert(line).second) lines_.emplace_back(line);
  }
  if (lines_.empty()) return;
  titles_ = cells_of(lines_.front());
  const auto column = [&](std::string_view title) -> std::size_t {
    const auto found = std::ranges::find(titles_, title);
    if (found != titles_.end()) return found - titles_.begin();
    throw InputError(fmt::format("has no column {}. Mend its first line, or move it away.", title));
  };
  const std::size_t sent = column("Email-Sent");
  const std::size_t cluster = column("Cluster"), partitions = column("Alert-Partitions");
  for (std::size_t i = 1; i < lines_.size(); ++i) {
    std::vector<std::string> cells = cells_of(lines_[i]);
    cells.resize(titles_.size());
    const std::optional<WallTime> time = time_in(cells[sent]);
    if (time) mails_.push_back({cells[cluster], cells[partitions], *time});
    unreadable_rows_ += time ? 0 : 1;
  }
}

std::set<WallTime> Violations::all_mails() const {
  std::set<WallTime> times;
  for (const Mail& mail : mails_) times.insert(mail.sent);
  return times;
}

std::set<WallTime> Violations::mails_for(std::string_view cluster,
                                         std::string_view partitions) const {
  const std::string logged_cluster = cells_of(cell_text(cluster)).front();
  const std::string logged_partitions = cells_of(cell_text(partitions)).front();
  std::set<WallTime> times;
  for (const Mail& mail : mails_) {
    if (mail.cluster == logged_cluster && mail.partitions == logged_partitions)
      times.insert(mail.sent);
  }
  return times;
}

std::string Violations::with(const Cells& cells) const {
  std::vector<std::string> titles = titles_;
  std::string text, row;
  for (const std::string& line : lines_) text += line + '\n';
  for (std::size_t i = 0; lines_.empty() && i < cells.size(); ++i)
    text += titles.emplace_back(cells[i].first) + (i + 1 < cells.size() ? ',' : '\n');
  for (const std::string& title : titles) {
    const auto cell = std::ranges::find(cells, title, &Cells::value_type::first);
    row += (cell == cells.end() ? "" : cell_text(cell->second)) + ',';
  }
  row.pop_back();
  return std::ranges::count(lines_, row) > 0 ? text : text + row + '\n';
}

void ViolationFolder::create() const {
  std::error_code error;
  fs::create_directories(path_, error);
  errno = error.value();
  if (error) fail("create", path_);
}

std::string ViolationFolder::file_of(const std::string& user) const {
  return (fs::path(path_) / file_name_of(user)).string();
}

std::vector<std::string> ViolationFolder::users() const {
  std::vector<std::string> names;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, error)) {
    if (entry.path().extension() == ".csv") names.push_back(entry.path().filename().string());
  }
  errno = error.value();
  if (error && errno != ENOENT) fail("list", path_);
  std::ranges::sort(names);
  for (std::string& name : names) name = user_of(fs::path(name).stem().string());
  return names;
}

Violations ViolationFolder::read(const std::string& user) const try {
  const Fd file(open(file_of(user).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno != ENOENT) fail("read", file_of(user));
  Input input(file.get());
  const std::string_view text = input.peek(kMostFileBytes);
  if (text.size() >= kMostFileBytes) throw InputError("is over 64 MiB. Move it away.");
  return Violations(text);
} catch (const InputError& error) {
  throw Error(file_of(user) + " " + error.what());
}

Fd ViolationFolder::lock() const {
  Fd folder(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || flock(folder.get(), LOCK_EX) != 0) fail("lock", path_);
  return folder;
}

// One name serves all drafts, since they are made under the lock: a killed run leaves only that.
ViolationFolder::Draft::Draft(const ViolationFolder& folder, const std::string& user,
                              std::string_view text)
    : path_(folder.path_ + "/.draft"), final_path_(folder.file_of(user)) {
  unlink(path_.c_str());
  const Fd file(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (struct stat old{}; file && stat(final_path_.c_str(), &old) == 0) {
    fchmod(file.get(), old.st_mode & 0777);
    // Only root may, and anyone else's file is as good under the new owner.
    [[maybe_unused]] const int refused = fchown(file.get(), old.st_uid, old.st_gid);
  }
  if (file && write_all(file.get(), text) == text.size() && fsync(file.get()) == 0) return;
  const int cause = errno;
  unlink(path_.c_str());
  errno = cause;
  fail("write in", folder.path_);
}

ViolationFolder::Draft::~Draft() { unlink(path_.c_str()); }

void ViolationFolder::Draft::commit() const {
  if (rename(path_.c_str(), final_path_.c_str()) != 0) fail("replace", final_path_);
}

}  // namespace gpuwhy::alert
