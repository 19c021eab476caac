#pragma once

// The command line. As in NVBench, an option after -b is for that benchmark, and one before the
// first -b for all.

#include <gpuwhy/bench/benchmark.hpp>
#include <gpuwhy/detail/bench/measurement.hpp>

namespace gpuwhy::bench::internal {

struct Flag {
  std::string_view letter, name;
  std::string_view value;  ///< Empty if it takes none; in brackets if it can do without.
  std::string_view help;
};

inline constexpr std::array<Flag, 21> kFlags = {{
    {"l", "list", "", "List the GPUs, the benchmarks and their axes"},
    {"b", "benchmark", "NAME", "Run this one, by name or number; the options after it are its own"},
    {"a", "axis", "AXIS", "Set an axis: N=5, 'N=[1,2]', 'N=[2:10:2]', 'N[pow2]=[16:28:4]', T=F32"},
    {"d", "devices", "LIST", "CUDA's numbers of the GPUs, such as 0 or 0,1; all by default"},
    {"", "why", "", "Add the limiter and the energy of a call, in 1.2 s more for each row"},
    {"", "graph", "", "Time the work as a CUDA graph"},
    {"", "no-batch", "", "Leave out the sustained and the hot time"},
    {"", "dirty-start", "", "Add the time after a memset flush, which is what NVBench measures"},
    {"", "precision", "PERCENT", "Sample until the 95% interval is within this"},
    {"", "min-samples", "COUNT", "Take at least this many cold samples"},
    {"", "processes", "COUNT", "Measure all in this many fresh processes, for steadier times"},
    {"", "timeout", "SECONDS", "Stop a row's cold samples after this; 15 by default"},
    {"", "profile", "", "Measure nothing: call the work to warm up, and once more for a profiler"},
    {"", "md", "[FILE]", "Write the tables as Markdown; FILE may be stdout or stderr"},
    {"", "csv", "[FILE]", "Write the rows as CSV"},
    {"", "json", "[FILE]", "Write the results as JSON, for `gpuwhy compare`"},
    {"", "nvbench-json", "[FILE]", "Write the results in NVBench's JSON layout"},
    {"", "html", "FILE", "Plot bandwidth against size, on a page that works offline"},
    {"q", "quiet", "", "Show no tables and no progress"},
    {"", "version", "", "Show gpuwhy's version"},
    {"h", "help", "", "Show this help"},
}};

/// A benchmark, as the command line wants it run.
struct Plan {
  const Benchmark* benchmark;
  std::vector<Axis> axes;
  Settings settings;
  std::vector<int> devices;  ///< Empty for all.
};

struct Destination {
  std::string format;  ///< The flag's name.
  std::string path;

  bool is_standard_output() const { return path.empty() || path == "-" || path == "stdout"; }
};

struct Command {
  std::vector<std::string> words;
  std::vector<Plan> plans;
  std::vector<Destination> destinations;
  std::size_t processes = 1;
  bool help = false, version = false, list = false, quiet = false;

  bool takes_standard_output() const {
    return std::any_of(destinations.begin(), destinations.end(),
                       std::mem_fn(&Destination::is_standard_output));
  }
};

struct Option {
  std::string_view name;
  std::string value;
};

inline Flag flag_named(const std::string& given) {
  const std::string word = given == "--device" ? "--devices" : given;
  for (const Flag& flag : kFlags) {
    if (word == "--" + std::string(flag.name) ||
        (!flag.letter.empty() && word == "-" + std::string(flag.letter)))
      return flag;
  }
  for (const char* theirs : {"--stopping-criterion", "--min-time", "--max-noise", "--max-angle",
                             "--min-r2", "--target-samples"}) {
    if (word == theirs)
      throw UsageError(word + " is NVBench's. Use --precision, --min-samples or --timeout.");
  }
  throw UsageError(in_quotes(word) + " is not an option. See --help.");
}

inline std::vector<Option> split_options(const std::vector<std::string>& words) {
  std::vector<Option> options;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::size_t equals =
        words[i].rfind("--", 0) == 0 ? words[i].find('=') : std::string::npos;
    const Flag flag = flag_named(words[i].substr(0, equals));
    const bool optional = flag.value.rfind('[', 0) == 0;
    const bool flag_follows =
        i + 1 < words.size() && words[i + 1].size() > 1 && words[i + 1][0] == '-';
    const bool value_follows = i + 1 < words.size() && !flag_follows;
    Option option{flag.name, ""};
    if (equals != std::string::npos && flag.value.empty())
      throw UsageError("--" + std::string(flag.name) + " takes no value.");
    if (equals != std::string::npos) {
      option.value = words[i].substr(equals + 1);
    } else if (!flag.value.empty() && value_follows) {
      option.value = words[++i];
    } else if (!flag.value.empty() && !optional) {
      throw UsageError(words[i] + " needs " + std::string(flag.value) + ". See --help.");
    }
    options.push_back(option);
  }
  return options;
}

inline Plan plan_for(const Registry& benchmarks, const std::string& wanted) {
  std::vector<std::string> names;
  for (const Benchmark& benchmark : benchmarks) {
    if (benchmark.name() == wanted) return {&benchmark, benchmark.axes(), {}, {}};
    names.push_back(benchmark.name());
  }
  const std::int64_t number = to_integer(wanted).value_or(-1);
  if (number >= 0 && static_cast<std::size_t>(number) < names.size()) {
    const Benchmark& benchmark = benchmarks[static_cast<std::size_t>(number)];
    return {&benchmark, benchmark.axes(), {}, {}};
  }
  throw UsageError("There is no benchmark " + in_quotes(wanted) +
                   ". There are: " + printable(joined(names, ", ")) + ".");
}

inline double positive_number(const std::string& text) {
  const double value = to_double(text).value_or(0);
  if (value <= 0 || value > 1e9) throw UsageError("Give a number above 0.");
  return value;
}

inline std::vector<int> device_numbers(const std::string& text) {
  std::vector<int> numbers;
  if (text == "all") return numbers;
  for (const std::string& value : parse_values(text, AxisKind::kInteger))
    numbers.push_back(
        static_cast<int>(std::clamp<std::int64_t>(to_integer(value).value_or(0), -1, 1'000'000)));
  return numbers;
}

/// False for an axis that the benchmark does not have.
inline bool apply(const Option& option, Plan& plan) {
  Settings& settings = plan.settings;
  if (option.name == "axis") {
    const AxisChoice choice(option.value);
    for (std::size_t i = 0; i < plan.axes.size(); ++i) {
      if (plan.axes[i].name != choice.name) continue;
      choice.apply(plan.benchmark->axes()[i], plan.axes[i]);
      return true;
    }
    return false;
  }
  if (option.name == "devices") plan.devices = device_numbers(option.value);
  if (option.name == "timeout") settings.timeout_s = positive_number(option.value);
  if (option.name == "precision")
    settings.precision = positive_number(option.value.substr(0, option.value.find('%'))) / 100;
  if (option.name == "min-samples")
    settings.least_samples = static_cast<std::size_t>(positive_number(option.value));
  if (option.name == "graph") settings.tags = settings.tags | exec_tag::graph;
  if (option.name == "no-batch") settings.tags = settings.tags | exec_tag::no_batch;
  settings.why |= option.name == "why";
  settings.profile |= option.name == "profile";
  settings.dirty_start |= option.name == "dirty-start";
  return true;
}

inline void apply(const Option& option, Plan* first, Plan* end) {
  try {
    bool taken = false;
    for (Plan* plan = first; plan != end; ++plan) taken |= apply(option, *plan);
    if (!taken) throw UsageError("There is no such axis. --list shows them.");
  } catch (const UsageError& error) {
    throw UsageError("--" + std::string(option.name) + " " + in_quotes(option.value) + ": " +
                     error.what());
  }
}

inline void check_registration(const Registry& benchmarks) {
  if (benchmarks.empty())
    throw UsageError("There are no benchmarks. Register one with GPUWHY_BENCH.");
  for (const Benchmark& benchmark : benchmarks) {
    const std::string lead = "Benchmark " + in_quotes(benchmark.name()) + ": ";
    if (!benchmark.fault().empty()) throw UsageError(lead + benchmark.fault());
    if (plan_for(benchmarks, benchmark.name()).benchmark != &benchmark)
      throw UsageError(lead + "Two have this name. Give one another with set_name.");
  }
}

inline void add_destination(const Option& option, Command& command) {
  const Destination added{std::string(option.name), option.value};
  for (const Destination& other : command.destinations) {
    if (other.path == added.path || (other.is_standard_output() && added.is_standard_output()))
      throw UsageError("--" + other.format + " and --" + added.format +
                       " write to one place. Give each its own file.");
  }
  command.destinations.push_back(added);
}

inline std::size_t process_count(const std::string& text) {
  const std::int64_t count = to_integer(text).value_or(0);
  if (count < 1 || count > 100)
    throw UsageError("--processes " + in_quotes(text) + ": Give a whole number from 1 to 100.");
  return static_cast<std::size_t>(count);
}

/// `words` begin with the program's name.
inline Command parse_command(const std::vector<std::string>& words, const Registry& benchmarks) {
  Command command;
  command.words = words;
  const std::vector<Option> options = split_options(words);
  for (const Option& option : options) {
    command.help |= option.name == "help";
    command.version |= option.name == "version";
    command.list |= option.name == "list";
    command.quiet |= option.name == "quiet";
    if (option.name == "processes") command.processes = process_count(option.value);
    for (const std::string_view format : {"md", "csv", "json", "nvbench-json", "html"}) {
      if (option.name == format) add_destination(option, command);
    }
  }
  if (command.help || command.version) return command;

  check_registration(benchmarks);
  std::vector<Plan>& plans = command.plans;
  for (const Option& option : options) {
    if (option.name == "benchmark") plans.push_back(plan_for(benchmarks, option.value));
  }
  if (plans.empty()) {
    for (const Benchmark& benchmark : benchmarks)
      plans.push_back(plan_for(benchmarks, benchmark.name()));
  }
  Plan* current = nullptr;
  for (const Option& option : options) {
    if (option.name == "benchmark") current = current == nullptr ? plans.data() : current + 1;
    current == nullptr ? apply(option, plans.data(), plans.data() + plans.size())
                       : apply(option, current, current + 1);
  }
  return command;
}

inline std::string help_text(const std::string& program) {
  std::string text =
      "Usage: " + printable(program) +
      " [OPTIONS]\n\nTimes GPU kernels, with the write-back that they leave in L2.\n\n";
  for (const Flag& flag : kFlags) {
    if (flag.name == "html") continue;
    std::string names =
        "  " + (flag.letter.empty() ? "" : "-" + std::string(flag.letter) + ", ") + "--";
    names.append(flag.name).append(" ").append(flag.value).resize(25, ' ');
    text.append(names).append(flag.help).append("\n");
  }
  return text;
}

}  // namespace gpuwhy::bench::internal
