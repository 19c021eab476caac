#include "cli/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "cli/console.hpp"

namespace gpuwhy {

Fd open_to_read(const std::string& path) {
  Fd file(open(path == "-" ? "/dev/stdin" : path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw InputError("cannot be opened: " + system_error_text());
  return file;
}

SavedFile::SavedFile(std::string path)
    : path_(std::move(path)), draft_(fmt::format("{}.{}.part", path_, getpid())) {
  if (path_.empty() || path_ == "-") return;
  refuse_recording(path_);
  if (std::error_code error; std::filesystem::is_directory(path_, error))
    throw Error(fmt::format("cannot write to {}: it is a folder.", path_));
  if (!is_replaceable()) return;
  write_draft("");
  unlink(draft_.c_str());
}

bool SavedFile::is_replaceable() const {
  struct stat found{};
  return path_ != "-" && (lstat(path_.c_str(), &found) != 0 || S_ISREG(found.st_mode));
}

void SavedFile::write_draft(std::string_view text) const {
  const Fd file(open(draft_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file && write_all(file.get(), text) == text.size()) return;
  const std::string cause = system_error_text();
  unlink(draft_.c_str());
  throw Error(fmt::format("cannot write to {}: {}.", path_, cause));
}

void SavedFile::save(std::string_view text, bool last) const {
  if (path_.empty()) return;
  if (!is_replaceable()) {
    if (last) Output::create(path_).write(text);
    return;
  }
  write_draft(text);
  if (rename(draft_.c_str(), path_.c_str()) != 0)
    throw Error(fmt::format("cannot rename {} to {}: {}.", draft_, path_, system_error_text()));
}

}  // namespace gpuwhy
