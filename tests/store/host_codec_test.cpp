#include <gmock/gmock.h>

#include "store/chunk.hpp"
#include "store/reader.hpp"
#include "store/writer.hpp"
#include "support/fixtures.hpp"

namespace gpuwhy {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

/// What a recording holds for `--lines`.
struct Lines final : RecordingSink {
  void on_source(const Source& source) override { has_lines = source.has_lines; }
  void on_name(NameId /*id*/, std::string_view text) override { names.emplace_back(text); }
  void on_stack(StackId /*id*/, const Stack& stack) override { stacks.push_back(stack); }
  void on_host_event(const HostEvent& event) override { host.push_back(event); }
  void on_event(std::size_t /*device*/, const Event& event) override { work.push_back(event); }

  bool has_lines = false;
  std::vector<std::string> names;
  std::vector<Stack> stacks;
  std::vector<HostEvent> host;
  std::vector<Event> work;
};

Lines lines_in(std::string_view bytes) {
  Lines lines;
  Input input(-1, bytes);
  store::read_recording(input, lines, "");
  return lines;
}

// No two of an event's numbers are alike, so that columns cannot be swapped unseen.
constexpr HostEvent kCall{HostEventKind::kCall,
                          kLatestNs - 5,
                          5,
                          10,
                          11,
                          3,
                          2,
                          12,
                          13,
                          14,
                          15,
                          true,
                          false,
                          false,
                          0,
                          0,
                          16};
constexpr HostEvent kWindow{.kind = HostEventKind::kWindow, .start_ns = 7, .correlation = 8};

std::string recording_with_lines() {
  std::string bytes;
  store::Writer writer([&](std::string_view more) { bytes += more; });
  writer.on_source({.has_lines = true, .traced = true});
  writer.on_device(0, {.id = "0"});
  writer.on_shape(0, {.name = "scale"});
  writer.on_name(1, "train.py");
  writer.on_name(2, "step");
  writer.on_stack(1, {.file = 1, .function = 2, .line = 9});
  writer.flush();
  writer.on_name(3, "x = é(y)");
  writer.on_stack(2, {.caller = 1, .file = 1, .function = 2, .line = 4, .source = 3});
  writer.on_host_event(kCall);
  writer.on_host_event(kWindow);
  writer.on_event(0, {140, 9, 64, 0, 7, 10, 12, 500, 2});
  writer.on_end({});
  return bytes;
}

TEST(RecordedLines, ReadBackAsWritten) {
  const Lines read = lines_in(recording_with_lines());
  EXPECT_TRUE(read.has_lines);
  EXPECT_THAT(read.names, ElementsAre("train.py", "step", "x = é(y)"));
  EXPECT_EQ(read.stacks, (std::vector<Stack>{{0, 1, 2, 9, 0}, {1, 1, 2, 4, 3}}));
  EXPECT_THAT(read.host, ElementsAre(kCall, kWindow));
  EXPECT_THAT(read.work, ElementsAre(FieldsAre(140, 9, 64, 0, 7, 10, 12, 500, 2)));
}

TEST(RecordedLines, KeepTheirNumbersAfterDamage) {
  std::string bytes = recording_with_lines();
  bytes[bytes.find("train.py")] = 'T';
  bytes[bytes.find(store::kStacksChunk)] = 'X';
  const Lines read = lines_in(bytes);
  EXPECT_THAT(read.names, ElementsAre("?", "?", "x = é(y)"));
  EXPECT_EQ(read.stacks, (std::vector<Stack>{{}, {1, 1, 2, 4, 3}}));
  EXPECT_EQ(read.host.at(0).stack, 2);
}

}  // namespace
}  // namespace gpuwhy
