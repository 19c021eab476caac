#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "analysis/analyzer.hpp"
#include "import/importers.hpp"

namespace gpuwhy {

inline std::ostream& operator<<(std::ostream& out, Limiter limiter) { return out << name(limiter); }

/// Keeps a stream, for a test to look at.
struct Collected final : RecordingSink {
  void on_source(const Source& value) override { source = value; }
  void on_device(std::size_t index, const Device& device) override;
  void on_sample(std::size_t device, const Sample& sample) override {
    samples.at(device).push_back(sample);
  }
  void on_mark(const Mark& mark) override { marks.push_back(mark); }
  void on_warning(const std::string& text) override { warnings.push_back(text); }
  void on_end(const Ending& value) override { ending = value; }

  Source source;
  std::vector<Device> devices;
  std::vector<std::vector<Sample>> samples;
  std::vector<Mark> marks;
  std::vector<std::string> warnings;
  Ending ending;
};

Collected import_text(std::string_view text, const ImportOptions& options = {});
Findings explain_text(std::string_view text, const ImportOptions& options = {});

/// The message of the `Error` that `action` throws; empty if it throws none.
std::string error_of(const std::function<void()>& action);

std::vector<Limiter> limiters(const GpuFindings& gpu);

/// Sets an environment variable for one test.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> previous_;
};

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();

  std::string path(const std::string& name = "") const { return path_ / name; }
  void write(const std::string& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace gpuwhy
