#pragma once

#include <deque>
#include <map>

#include "analysis/findings.hpp"

namespace gpuwhy {

/// Turns the streams of one or more recordings into findings. It touches no file, clock or
/// driver, and what it keeps grows with the number of phases, not of samples.
class Analyzer final : public RecordingSink {
 public:
  void on_source(const Source& source) override;
  void on_device(std::size_t index, const Device& device) override;
  void on_sample(std::size_t device, const Sample& sample) override;
  void on_mark(const Mark& mark) override;
  void on_warning(const std::string& text) override;
  void on_end(const Ending& ending) override;

  /// Call once, after the last `on_end`.
  Findings finish();

 private:
  struct Watched {
    Device device;
    Timeline timeline;
    bool used_by_command = false;
    bool used_by_others = false;
  };

  Findings findings_;
  std::vector<Source> sources_;
  std::size_t devices_done_ = 0;
  std::deque<Watched> watched_;  // Of the recording being read, as are the marks.
  std::vector<std::string> marks_;
  std::map<std::string, int> mark_numbers_;
};

}  // namespace gpuwhy
