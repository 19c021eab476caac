#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "model/error.hpp"

namespace gpuwhy {
namespace {

struct Subcommand {
  std::string_view name;
  std::string_view summary;
  int (*main)(const Arguments&);
};

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"run", "Run a command, and say what the GPU did meanwhile", run_main},
    {"record", "The same, for work that is already running", record_main},
    {"explain", "The same, from a recording or a log of nvidia-smi; needs no GPU", explain_main},
    {"demo", "The same, on a real recording that is built in; needs no GPU", demo_main},
    {"doctor", "Say what can be measured on this machine, and how to get the rest", doctor_main},
    {"mark", "Name the phase that begins now, from inside a watched command", mark_main},
});

std::string usage() {
  std::string text =
      "gpuwhy tells what an NVIDIA GPU is really doing.\n\nUsage: gpuwhy COMMAND [OPTIONS]\n\n";
  for (const Subcommand& command : kSubcommands)
    text += fmt::format("  {:<9}{}\n", command.name, command.summary);
  return text + "\nStart with `gpuwhy run -- python train.py`. Each command takes --help.\n";
}

int dispatch(Arguments arguments) {
  if (arguments.empty()) {
    standard_error().write(usage());
    return 2;
  }
  if (arguments.size() == 2 && arguments[0] == "help") arguments = {arguments[1], "--help"};
  const std::string& first = arguments.front();
  if (first == "-h" || first == "--help" || first == "help" || first == "--version") {
    standard_output().write(first == "--version" ? "gpuwhy " GPUWHY_VERSION "\n" : usage());
    return 0;
  }
  const auto* command = std::ranges::find(kSubcommands, first, &Subcommand::name);
  if (command == kSubcommands.end()) {
    throw UsageError(fmt::format("'{}' is not a command. See `gpuwhy --help`.", first));
  }
  return command->main({arguments.begin() + 1, arguments.end()});
}

/// Keeps a recording from taking a closed stream's number. A watched command finds it closed still.
void occupy_closed_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

}  // namespace
}  // namespace gpuwhy

int main(int argc, char** argv) {
  gpuwhy::occupy_closed_streams();
  try {
    return gpuwhy::dispatch({argv + std::min(argc, 1), argv + argc});
  } catch (const gpuwhy::HelpShown&) {
    return 0;
  } catch (const gpuwhy::UsageError& error) {
    gpuwhy::say(error.what());
    return 2;
  } catch (const std::exception& error) {
    gpuwhy::say(error.what());
    return 1;
  }
}
