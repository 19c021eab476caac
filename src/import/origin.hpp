#pragma once

#include "model/recording.hpp"
#include "model/text.hpp"

namespace gpuwhy {

/// Passes a stream on, saying which of several logs it came from.
class Origin final : public RecordingSink {
 public:
  /// `host` is for devices that name none, and `name` goes before each warning.
  Origin(std::string host, std::string name, RecordingSink& sink)
      : host_(std::move(host)), name_(std::move(name)), sink_(sink) {}

  void on_source(const Source& source) override { sink_.on_source(source); }
  void on_device(std::size_t index, const Device& device) override {
    Device placed = device;
    if (placed.host.empty()) placed.host = host_;
    sink_.on_device(index, placed);
  }
  void on_sample(std::size_t device, const Sample& sample) override {
    sink_.on_sample(device, sample);
  }
  void on_mark(const Mark& mark) override { sink_.on_mark(mark); }
  void on_warning(const std::string& text) override { sink_.on_warning(name_ + ": " + text); }
  void on_end(const Ending& ending) override { sink_.on_end(ending); }
  void on_shape(std::size_t index, const Shape& shape) override { sink_.on_shape(index, shape); }
  void on_event(std::size_t device, const Event& event) override { sink_.on_event(device, event); }
  void on_profile(std::size_t device, const Profile& profile) override {
    sink_.on_profile(device, profile);
  }
  void on_fine_power(std::size_t device, const FinePower& points) override {
    sink_.on_fine_power(device, points);
  }

 private:
  std::string host_;
  std::string name_;
  RecordingSink& sink_;
};

/// Names those among several logs that were left out, if there are any.
inline void warn_of_no_samples(std::vector<std::string> names, RecordingSink& sink) {
  if (const std::size_t count = names.size(); count > 5) {
    names.resize(4);
    names.push_back(counted(count - 4, "other"));
  }
  if (!names.empty())
    sink.on_warning("No GPU samples were found in " + join_list(names, "or") + ".");
}

}  // namespace gpuwhy
