#pragma once

// The payload of an events chunk: five varints an event.

#include <string>

#include "model/recording.hpp"

namespace gpuwhy::store {

class EventEncoder {
 public:
  /// `event` must be valid.
  void add(std::size_t device, const Event& event);
  std::size_t size() const { return payload_.size(); }

  /// The payload so far. The next one starts afresh, so each chunk can be read alone.
  std::string take();

 private:
  std::string payload_;
  std::int64_t previous_end_ns_ = 0;
};

/// Sends `sink` the events whose device and shape it knows; false if the payload is invalid.
bool decode_events(std::string_view payload, std::size_t device_count, std::size_t shape_count,
                   RecordingSink& sink);

}  // namespace gpuwhy::store
