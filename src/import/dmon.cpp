// nvidia-smi dmon, with or without -o DT and --gpm-metrics

#include <algorithm>
#include <array>

#include "import/line_reader.hpp"
#include "import/log_builder.hpp"
#include "model/text.hpp"

namespace gpuwhy {
namespace {

using enum Role;

constexpr auto kPlainColumns = std::to_array<LogColumn>({
    {"date", kDate},
    {"time", kTime},
    {"gpu", kIndex},
    {"pwr", kReading, Channel::kPower},
    {"temp", kReading, Channel::kTemperature},
    {"gtemp", kReading, Channel::kTemperature},
    {"sm", kReading, Channel::kUtilization},  // Despite its name, this is not SM activity.
    {"mem", kReading, Channel::kMemoryUtilization},
    {"mclk", kReading, Channel::kMemoryClock},
    {"pclk", kReading, Channel::kSmClock},
    {"pviol", kReasonShare, {}, clock_reason::kPowerCap},
    {"tviol", kReasonFlag, {}, clock_reason::kSoftwareThermal},
    {"fb", kReading, Channel::kMemoryUsed},
    {"rxpci", kFallbackReading, Channel::kPcieRx},
    {"txpci", kFallbackReading, Channel::kPcieTx},
});

constexpr auto kGpmColumns = std::to_array<LogColumn>({
    {"gract", kReading, Channel::kEngine},
    {"smutil", kReading, Channel::kSm},
    {"smocc", kReading, Channel::kOccupancy},
    {"intutil", kReading, Channel::kInteger},
    {"mmaact", kReading, Channel::kTensor},
    {"dram", kReading, Channel::kDram},
    {"fp64", kReading, Channel::kFp64},
    {"fp32", kReading, Channel::kFp32},
    {"fp16", kReading, Channel::kFp16},
    {"pcitx", kReading, Channel::kPcieTx},
    {"pcirx", kReading, Channel::kPcieRx},
    {"nvlrx", kReading, Channel::kNvlinkRx},
    {"nvltx", kReading, Channel::kNvlinkTx},
});

struct Header {
  std::vector<LogColumn> columns;
  std::vector<Channel> late_channels;

  bool has(Role role) const {
    return std::ranges::find(columns, role, &LogColumn::role) != columns.end();
  }
};

std::optional<Header> read_header(std::string_view line) {
  if (!line.starts_with('#')) return std::nullopt;
  Header header;
  const std::string titles = lowercase(line.substr(1));
  for (const std::string_view title : words(titles)) {
    const LogColumn gpm = find_column(kGpmColumns, title);
    if (gpm.role != kIgnored) header.late_channels.push_back(gpm.channel);
    header.columns.push_back(gpm.role != kIgnored ? gpm : find_column(kPlainColumns, title));
  }
  if (!header.has(kIndex) || !(header.has(kReading) || header.has(kFallbackReading))) {
    return std::nullopt;
  }
  return header;
}

std::optional<Header> first_header(std::string_view head) {
  Input input(-1, head);
  LineReader lines(input);
  while (const auto line = lines.next()) {
    if (auto header = read_header(*line)) return header;
  }
  return std::nullopt;
}

/// dmon prints GPM figures one row late, so each sample waits for its GPU's next row.
class LateColumns {
 public:
  explicit LateColumns(LogBuilder& log) : log_(log) {}

  void add(std::size_t device, Sample sample, const std::vector<Channel>& late_channels) {
    if (device >= waiting_.size()) waiting_.resize(device + 1);
    std::optional<Sample>& waiting = waiting_[device];
    for (const Channel channel : late_channels) {
      if (waiting) waiting->readings[channel] = sample.readings[channel];
      sample.readings[channel] = kMissing;
    }
    if (waiting) log_.add(device, *waiting);
    waiting = sample;
  }

  void finish() {
    for (std::size_t device = 0; device < waiting_.size(); ++device) {
      if (auto& sample = waiting_[device]) log_.add(device, *sample);
    }
  }

 private:
  LogBuilder& log_;
  std::vector<std::optional<Sample>> waiting_;
};

void read(Input& input, const ImportOptions& options, RecordingSink& sink) {
  Header header = first_header(input.peek(kHeadBytes).substr(0, kHeadBytes)).value_or(Header{});
  LogBuilder log("nvidia-smi-dmon", header.has(kDate), options, sink);
  LateColumns late(log);
  LineReader lines(input);
  LogClock clock;
  Row row;
  std::size_t row_length = 0;
  while (const auto line = lines.next()) {
    if (!is_digit(line->front())) {
      if (auto repeated = read_header(*line)) header = std::move(*repeated);
      continue;
    }
    // Cells are aligned to the right, so a whole row is as long as the one before.
    const bool cut = lines.unterminated() && line->size() < row_length;
    if (!cut && read_row(header.columns, words(*line), clock, row)) {
      row_length = line->size();
      late.add(log.device_of(row), row.sample, header.late_channels);
    } else {
      log.skip_row();
    }
  }
  late.finish();
  log.finish();
}

}  // namespace

const Importer kDmonImporter = {
    [](std::string_view head) { return first_header(head).has_value(); }, read};

}  // namespace gpuwhy
