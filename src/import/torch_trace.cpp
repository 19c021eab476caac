#include "import/torch_trace.hpp"

#include <algorithm>
#include <cstdlib>

#include "import/json_scanner.hpp"
#include "import/trace_builder.hpp"
#include "model/text.hpp"

namespace gpuwhy {
namespace {

using Token = JsonScanner::Token;

/// The wanted members of an event or a device, at any depth. An array's are joined by commas.
struct Members {
  std::string phase, category, name, start_us, duration_us, process, device, bytes;
  std::string grid, block, registers, shared;
  std::string id, memory, major, minor, sms;
};

constexpr auto kMembers = std::to_array<std::pair<std::string_view, std::string Members::*>>({
    {"ph", &Members::phase},
    {"cat", &Members::category},
    {"name", &Members::name},
    {"ts", &Members::start_us},
    {"dur", &Members::duration_us},
    {"pid", &Members::process},
    {"device", &Members::device},
    {"bytes", &Members::bytes},
    {"grid", &Members::grid},
    {"block", &Members::block},
    {"registers per thread", &Members::registers},
    {"shared memory", &Members::shared},
    {"id", &Members::id},
    {"totalGlobalMem", &Members::memory},
    {"computeMajor", &Members::major},
    {"computeMinor", &Members::minor},
    {"numSms", &Members::sms},
    // As in 2021.
    {"major", &Members::major},
    {"minor", &Members::minor},
    {"multiProcessorCount", &Members::sms},
});

/// A double would round microseconds since 1970 to a quarter.
long double exact_number(const std::string& text) {
  return known(parse_number(text)) ? std::strtold(text.c_str(), nullptr) : kMissing;
}

class TraceReader {
 public:
  TraceReader(Input& input, const ImportOptions& options, RecordingSink& sink)
      : bare_(!is_object(input.peek(4096))),
        json_(input),
        trace_("torch-profiler-json", options, sink) {}

  void read() {
    while (json_.next() == Token::kValue) {
    }  // A byte order mark.
    if (!(bare_ ? read_list(&TraceReader::add_event) : read_top()))
      trace_.warn("The trace is cut short. This covers what is there.");
    trace_.finish(
        "is a trace without kernels or copies. Give the PyTorch profiler "
        "activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA].",
        origin_ns_);
  }

 private:
  static bool is_object(std::string_view head) { return head.find('{') < head.find('['); }

  // These three return false if the input ends first.
  bool read_top() {
    std::string key;
    for (Token token = json_.next(); token != Token::kClose; token = json_.next()) {
      if (token == Token::kEnd) return false;
      if (token == Token::kKey) key = json_.text();
      if (token == Token::kValue && key == "baseTimeNanoseconds")
        origin_ns_ = exact_number(json_.text());
      if (token != Token::kOpen) continue;
      const bool devices = key == "deviceProperties" || key == "computeProperties";
      if (!(devices                ? read_list(&TraceReader::add_device)
            : key == "traceEvents" ? read_list(&TraceReader::add_event)
                                   : read_members()))
        return false;
    }
    return true;
  }

  bool read_list(void (TraceReader::*add)()) {
    for (Token token = json_.next(); token != Token::kClose; token = json_.next()) {
      if (token == Token::kEnd || (token == Token::kOpen && !read_members())) return false;
      if (token == Token::kOpen) (this->*add)();
    }
    return true;
  }

  bool read_members() {
    for (const auto& [key, member] : kMembers) (members_.*member).clear();
    std::string* wanted = nullptr;
    for (std::size_t depth = 1; depth > 0;) {
      const Token token = json_.next();
      if (token == Token::kEnd) return false;
      if (token == Token::kOpen) ++depth;
      if (token == Token::kClose) --depth;
      if (token == Token::kKey) {
        const auto* found = std::ranges::find(kMembers, json_.text(),
                                              [](const auto& entry) { return entry.first; });
        wanted = found != kMembers.end() && (members_.*found->second).empty()
                     ? &(members_.*found->second)
                     : nullptr;
      }
      if (token == Token::kValue && wanted != nullptr && wanted->size() < 64)
        wanted->append(wanted->empty() ? "" : ",").append(json_.text());
    }
    return true;
  }

  void add_device() {
    Device& device = trace_.device(members_.id);
    device.name = members_.name;
    device.capability = parse_number(members_.major) + parse_number(members_.minor) / 10;
    if (const std::uint32_t sms = count_or_zero(parse_number(members_.sms))) device.sm_count = sms;
    device.memory_mib = parse_number(members_.memory) / (1 << 20);
  }

  void add_event() {
    const Members& m = members_;
    const auto is = [&](std::string_view category) { return same_letters(m.category, category); };
    const bool is_copy = is("gpu_memcpy") || is("gpu_memset") || is("memcpy") || is("memset");
    if (m.phase != "X" || !(is_copy || is("kernel"))) return;
    const Shape shape = is_copy ? copy_shape(m.name)
                                : Shape{.grid = extent_in(m.grid),
                                        .block = extent_in(m.block),
                                        .registers = count_or_zero(parse_number(m.registers)),
                                        .shared_bytes = count_or_zero(parse_number(m.shared)),
                                        .name = m.name};
    if (!trace_.add(m.device.empty() ? m.process : m.device, shape, 1000 * exact_number(m.start_us),
                    1000 * exact_number(m.duration_us), parse_number(m.bytes)))
      trace_.skip_row();
  }

  bool bare_;  // The file is only the list of events.
  JsonScanner json_;
  TraceBuilder trace_;
  Members members_;
  long double origin_ns_ = 0;
};

}  // namespace

bool is_torch_trace(std::string_view head) {
  if (head.starts_with("\xEF\xBB\xBF")) head.remove_prefix(3);
  head = trim(head);
  const auto mentions = [&](std::string_view key) { return head.find(key) != head.npos; };
  if (head.starts_with('[')) return trim(head.substr(1)).starts_with('{') && mentions("\"ph\"");
  return head.starts_with('{') && (mentions("\"traceEvents\"") || mentions("\"schemaVersion\""));
}

void read_torch_trace(Input& input, const ImportOptions& options, RecordingSink& sink) {
  TraceReader(input, options, sink).read();
}

}  // namespace gpuwhy
