#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/watch_options.hpp"

namespace gpuwhy {
namespace {

bool asks_to_end(const signalfd_siginfo& event) {
  const auto signal = static_cast<int>(event.ssi_signo);
  if (signal == SIGTSTP) Signals::suffer(signal);
  if (signal == SIGHUP) {
    struct sigaction action{};
    sigaction(SIGHUP, nullptr, &action);
    return action.sa_handler != SIG_IGN;  // nohup
  }
  return signal == SIGINT || signal == SIGTERM || signal == SIGQUIT;
}

void wait_for_end(Watch& watch, const Signals& signals, double duration_s) {
  const SteadyUnixClock clock;
  const double end_s = clock.now_s() + duration_s;
  while (watch.running() && clock.now_s() < end_s) {
    watch.wait(signals.fd(), end_s - clock.now_s());
    while (const auto event = signals.next()) {
      if (asks_to_end(*event)) return;
    }
  }
}

}  // namespace

int record_main(const Arguments& arguments) {
  Options options("record", "",
                  "Watches the GPUs until Ctrl-C, SIGTERM or the end of --duration, then says what "
                  "limited them, what energy they used and what to try.");
  WatchOptions watching(options);
  double duration_s = INFINITY;
  bool as_json = false;
  options.duration("--duration", duration_s, "How long to watch, such as 30s or 5m");
  options.flag("--json", as_json, "Write the report as JSON");
  options.parse(arguments);
  const SamplerSettings settings = watching.settings();
  const std::string path = watching.path();

  const Signals signals;
  Watch watch(settings, path, signals);
  if (watch.failure().empty()) {
    if (standard_error().is_terminal())
      say(fmt::format("recording to {}; Ctrl-C ends it", watch.file().path()));
    wait_for_end(watch, signals, duration_s);
  }
  watch.stop(std::nullopt);
  if (!watch.failure().empty()) throw Error(watch.failure());

  const std::string saved = saved_path(watch);
  print_report(findings_of(watch), as_json, saved);
  if (!saved.empty() && !as_json) say("the recording is " + saved);
  return watch.complete() ? 0 : 1;
}

}  // namespace gpuwhy
