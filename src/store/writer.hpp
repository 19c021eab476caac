#pragma once

#include <functional>
#include <string>

#include "model/recording.hpp"
#include "store/event_codec.hpp"
#include "store/sample_codec.hpp"

namespace gpuwhy::store {

/// Turns one recording's stream into the bytes of a .gpuwhy file.
class Writer final : public RecordingSink {
 public:
  using Output = std::function<void(std::string_view bytes)>;

  explicit Writer(Output output) : output_(std::move(output)) {}

  void on_source(const Source& source) override;
  void on_device(std::size_t index, const Device& device) override;
  void on_sample(std::size_t device, const Sample& sample) override;
  void on_mark(const Mark& mark) override;
  void on_warning(const std::string& text) override;
  void on_end(const Ending& ending) override;
  void on_shape(std::size_t index, const Shape& shape) override;
  void on_event(std::size_t device, const Event& event) override;
  void on_fine_power(std::size_t device, const FinePower& points) override;

  /// Ends the open chunks and hands everything so far to the output.
  void flush();

 private:
  void close_open_chunks();
  void append(std::string_view type, std::string_view payload);

  Output output_;
  SampleEncoder samples_;
  EventEncoder events_;
  std::string pending_;
};

}  // namespace gpuwhy::store
