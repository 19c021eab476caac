#pragma once

// The JSON payloads of every chunk but samples and events. Keys that a reader does not know are
// ignored.

#include <optional>
#include <string>
#include <vector>

#include "model/recording.hpp"
#include "store/sample_codec.hpp"

namespace gpuwhy::store {

struct SourceRecord {
  Source source;
  std::vector<Column> columns;
};

struct DeviceRecord {
  std::size_t index = 0;
  Device device;
};

struct ShapeRecord {
  std::size_t index = 0;
  Shape shape;
};

std::string encode(const SourceRecord& record);
std::string encode(const DeviceRecord& record);
std::string encode(const ShapeRecord& record);
std::string encode(const Mark& mark);
std::string encode(const Ending& ending);

/// Each returns false if the payload is not what its chunk type promises.
bool decode(std::string_view payload, SourceRecord& record);
bool decode(std::string_view payload, DeviceRecord& record);
bool decode(std::string_view payload, ShapeRecord& record);
bool decode(std::string_view payload, Mark& mark);
bool decode(std::string_view payload, Ending& ending);

}  // namespace gpuwhy::store
