#pragma once

#include <gpuwhy/detail/bench/processes.hpp>
#include <gpuwhy/detail/bench/why.hpp>

namespace gpuwhy::bench::internal {

/// What the program around the library adds; each may be left out.
struct Host {
  void (*select_device)(int id) = nullptr;
  const char* (*take_launch_error)() = nullptr;  ///< Null if there was none.
  Format html;
  Format conclusion;  ///< Follows the tables.
};

class Runner {
 public:
  Runner(Command command, Host host, std::vector<ProcessFigures> earlier)
      : command_(std::move(command)),
        host_(std::move(host)),
        earlier_(std::move(earlier)),
        outputs_(command_.destinations, host_.html),
        progress_(!command_.quiet) {
    const int count = count_devices();
    for (Plan& plan : command_.plans) {
      if (plan.devices.empty()) {
        for (int id = 0; id < count; ++id) plan.devices.push_back(id);
      }
      for (const int id : plan.devices) add_device(id, count);
      total_rows_ += plan.devices.size() * combinations(plan.axes).size();
    }
    results_.command = command_.words;
  }

  /// Returns the exit status.
  int run() {
    const StopSignals signals;
    run_rows();
    results_.complete = !ended_;
    end();
    return stop_signal != 0 ? 128 + stop_signal : failed_ ? 1 : 0;
  }

  /// For one of --processes that is not the last. What it saves is marked as incomplete.
  const Results& run_ahead() {
    run_rows();
    outputs_.save(results_, false);
    return results_;
  }

 private:
  struct Station {
    explicit Station(int id) : gpu(id) {}
    Gpu gpu;
    std::optional<Instruments> instruments;  ///< Made at the first measurement; --profile has none.
    bool ready = false;
  };

  void run_rows() {
    for (const Plan& plan : command_.plans) {
      if (ended_) break;
      results_.tables.push_back({plan.benchmark->name(), plan.axes, {}});
      for (const int id : plan.devices) {
        for (auto& values : combinations(plan.axes)) {
          if (stop_signal != 0) end();
          if (!ended_) run_row(plan, id, std::move(values));
        }
      }
      if (!ended_) print(markdown_table(results_.tables.back(), results_));
    }
  }

  void add_device(int id, int count) {
    if (id < 0 || id >= count)
      throw UsageError("--devices: there is no GPU " + std::to_string(id) + ". CUDA shows " +
                       std::to_string(count) + ", numbered from 0.");
    if (results_.device(id).name.empty()) results_.devices.push_back(describe_device(id));
  }

  void print(const std::string& text) const {
    progress_.clear();
    if (!command_.quiet && !command_.takes_standard_output()) write_text(stdout, text);
  }

  /// Prints and saves what there is. No row runs after it.
  void end() {
    if (std::exchange(ended_, true)) return;
    if (!results_.complete) print(markdown_table(results_.tables.back(), results_));
    print((host_.conclusion ? host_.conclusion(results_) : "") + markdown_ending(results_));
    try {
      outputs_.save(results_, true);
    } catch (const Error& error) {
      say(error.what());
      failed_ = true;
    }
  }

  Station& station(int id, bool measures) {
    if (host_.select_device != nullptr) host_.select_device(id);
    Station& found = stations_.try_emplace(id, id).first->second;
    found.gpu.select();
    if (!measures || found.instruments) return found;
    const Instruments& made = found.instruments.emplace(found.gpu);
    const std::string gpu = "GPU " + std::to_string(id);
    for (Device& device : results_.devices) {
      if (device.id != id) continue;
      device.sweep_bytes_s = made.calibration.sweep_bytes_s;
      device.sweep_overcharge = made.calibration.delay_s_per_byte * device.sweep_bytes_s;
    }
    if (made.sensors.process_count() > 1)
      results_.warnings.push_back("Another process has " + gpu +
                                  " open. If it works, these times are too long.");
    if (!made.calibration.is_plausible)
      results_.warnings.push_back("On " + gpu +
                                  ", fills of known size did not calibrate the write-back, so it "
                                  "may be 40% off. Is the GPU shared?");
    return found;
  }

  void check_launch() const {
    const char* error = host_.take_launch_error != nullptr ? host_.take_launch_error() : nullptr;
    if (error != nullptr) throw Error("CUDA error: " + std::string(error) + ".");
  }

  void measure(Station& at, Settings settings, ExecTag tags, const Work& unchecked,
               Row& row) const {
    const Work work = [&](Timer& timer) {
      unchecked(timer);
      check_launch();
    };
    if (!at.instruments || settings.profile) {
      run_untimed(work);
      at.gpu.wait();
      driver().start_profiler();
      run_untimed(work);
      at.gpu.wait();
      driver().stop_profiler();
      return;
    }
    settings.tags = settings.tags | tags;
    Measurement measurement(*at.instruments, settings, work,
                            row.written_bytes / (row.read_bytes + row.written_bytes));
    row.timing = measurement.take();
    pool(earlier_, rows_run_, row.timing);
    if (settings.why && settings.tags.has(exec_tag::timer)) {
      row.timing.warnings.emplace_back("--why cannot tell the timed part from its set-up.");
    } else if (settings.why) {
      const double call_s = std::fmin(row.timing.hot_s.median, row.timing.kernel_s.median);
      row.why =
          explain(row, at.gpu.device(), run_steadily(*at.instruments, measurement.work(), call_s));
    }
  }

  void call_benchmark(const Plan& plan, Row& row, const std::string& label) {
    Station& at = station(row.device, !plan.settings.profile);
    at.ready = true;
    bool executed = false;
    State state(at.gpu, plan.axes, row, [&](ExecTag tags, const Work& work) {
      if (row.status != Status::kDone) return;
      if (std::exchange(executed, true))
        throw Error("Call state.exec() once. For variants, add an axis.");
      try {
        measure(at, plan.settings, tags, work, row);
      } catch (const Interrupted&) {
        throw;
      } catch (const std::exception& error) {
        // Now, since after a fault on the GPU a destructor in the user's code may abort.
        fail(row, label, error.what());
        throw;
      }
    });
    try {
      plan.benchmark->function_for(row)(state);
    } catch (const OutOfMemory& error) {
      if (executed) throw;
      state.skip(error.what());
    }
    if (row.status == Status::kDone && !executed)
      throw Error("The function called neither state.exec() nor state.skip().");
  }

  void fail(Row& row, const std::string& label, const std::string& cause) {
    if (row.status == Status::kFailed) return;
    row.status = Status::kFailed;
    row.reason = cause;
    row.timing = {};
    failed_ = true;
    progress_.clear();
    say(label + " failed. " + cause);
    if (host_.take_launch_error != nullptr) host_.take_launch_error();
    const auto at = stations_.find(row.device);
    const bool opened = at != stations_.end() && at->second.ready;
    if (opened && driver().synchronize() == cuda::kSuccess) return;
    if (opened)
      say("After this, CUDA can run nothing more. compute-sanitizer with --profile finds the "
          "cause.");
    end();
  }

  void run_row(const Plan& plan, int id, std::vector<std::string> values) {
    std::vector<Row>& rows = results_.tables.back().rows;
    Row& row = rows.emplace_back();
    row.device = id;
    row.values = std::move(values);
    const std::string label = listed(
        {plan.benchmark->name(), settings_text(plan.axes, row), "on GPU " + std::to_string(id)},
        " ");
    progress_.begin_row(label, total_rows_);
    try {
      call_benchmark(plan, row, label);
    } catch (const Interrupted&) {
      rows.pop_back();
      end();
    } catch (const std::exception& error) {
      fail(row, label, error.what());
    }
    ++rows_run_;
    // A large sweep takes a while to write, so this never gets over a twentieth of the time.
    if (!ended_ && since_save_.seconds() >= 20 * save_s_) {
      const Stopwatch saving;
      outputs_.save(results_, false);
      save_s_ = saving.seconds();
      since_save_ = {};
    }
  }

  Command command_;
  Host host_;
  std::vector<ProcessFigures> earlier_;
  Outputs outputs_;
  Progress progress_;
  Results results_;
  std::map<int, Station> stations_;
  std::size_t total_rows_ = 0;
  std::size_t rows_run_ = 0;
  Stopwatch since_save_;
  double save_s_ = 0;
  bool failed_ = false;
  bool ended_ = false;
};

inline std::string list_text(const std::vector<Plan>& plans, const Registry& benchmarks) {
  std::string text;
  try {
    for (int id = 0, count = count_devices(); id < count; ++id)
      text += printable(device_text(describe_device(id))) + "\n";
  } catch (const Error&) {
    text = "No GPU is available.\n";
  }
  for (const Plan& plan : plans) {
    const auto is_it = [&](const Benchmark& benchmark) { return &benchmark == plan.benchmark; };
    const std::size_t rows = combinations(plan.axes).size();
    text += "\n[" +
            std::to_string(std::find_if(benchmarks.begin(), benchmarks.end(), is_it) -
                           benchmarks.begin()) +
            "] " + printable(plan.benchmark->name()) + " (" + std::to_string(rows) +
            (rows == 1 ? " row)\n" : " rows)\n");
    for (const Axis& axis : plan.axes) {
      std::vector<std::string> values = axis.values;
      for (std::string& value : values) value = shown_value(axis, value);
      text += "  " +
              printable(axis.name + " (" + std::string(kind_name(axis.kind)) +
                        "): " + joined(values, ", ")) +
              "\n";
    }
  }
  return text;
}

/// All of --processes but the last, which is this one. The first saves its rows to the files, so
/// that a run that is stopped before the last leaves results.
inline std::vector<ProcessFigures> measure_in_other_processes(Command command, const Host& host) {
  const Outputs refused_early(command.destinations, host.html);
  std::vector<Destination>& files = command.destinations;
  files.erase(std::remove_if(files.begin(), files.end(), std::not_fn(Outputs::is_replaceable)),
              files.end());
  const Progress progress(!command.quiet);
  for (Plan& plan : command.plans) plan.settings.why = false;
  std::vector<ProcessFigures> others;
  for (std::size_t number = 1; number < command.processes; ++number) {
    progress.show("Process " + std::to_string(number) + " of " + std::to_string(command.processes));
    others.push_back(in_fresh_process([&] { return Runner(command, host, {}).run_ahead(); }));
    files.clear();
  }
  return others;
}

/// Does what the command says, and returns the exit status. Throws `Error` if nothing can run.
inline int execute(Command command, const Registry& benchmarks, Host host) {
  if (!command.help && !command.version && !command.list) {
    std::vector<ProcessFigures> others = measure_in_other_processes(command, host);
    return Runner(std::move(command), std::move(host), std::move(others)).run();
  }
  const std::string text = command.help
                               ? help_text(command.words.empty() ? "" : command.words.front())
                           : command.version ? "gpuwhy " + std::string(kVersion) + "\n"
                                             : list_text(command.plans, benchmarks);
  return write_text(stdout, text) ? 0 : 1;
}

inline int run_registered(const std::vector<std::string>& words, Host host) {
  try {
    return execute(parse_command(words, registry()), registry(), std::move(host));
  } catch (const UsageError& error) {
    say(error.what());
    return 2;
  } catch (const Error& error) {
    say(error.what());
    return 1;
  }
}

}  // namespace gpuwhy::bench::internal
