#include "report/json_writer.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <string>
#include <string_view>

namespace gpuwhy {
namespace {

std::string written(double value, int decimals) {
  std::string text;
  JsonWriter json([&](std::string_view part) { text += part; });
  json.number(value, decimals);
  json.finish();
  text.pop_back();
  return text;
}

TEST(JsonWriter, KeepsATensorRateOfOverAPetaflop) {
  EXPECT_EQ(written(1.07e15, 0), "1070000000000000");
}

TEST(JsonWriter, KeepsNumbersThatNoIntegerHolds) {
  EXPECT_EQ(std::stod(written(9.9e14, 4)), 9.9e14);
  EXPECT_EQ(written(-1e300, 2), "-1e+300");
}

TEST(JsonWriter, WritesNullForWhatIsNotFinite) {
  EXPECT_EQ(written(std::numeric_limits<double>::quiet_NaN(), 1), "null");
  EXPECT_EQ(written(std::numeric_limits<double>::infinity(), 1), "null");
}

}  // namespace
}  // namespace gpuwhy
