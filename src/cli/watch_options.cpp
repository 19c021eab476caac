#include "cli/watch_options.hpp"

#include "store/reader.hpp"

namespace gpuwhy {

WatchOptions::WatchOptions(Options& options) : options_(options) {
  options.text("-o,--output", "FILE", output_,
               "Where to save the recording, a file or a folder; %h is the host, %p the pid and %j "
               "the Slurm job. A name that is taken gets a number added.");
  options.duration("--interval", interval_s_, "Time between samples (default 200ms)");
  options.text("--gpus", "LIST", gpus_,
               "GPUs to watch: nvidia-smi's indices, UUIDs, bus ids or 'all' (default: those that "
               "CUDA_VISIBLE_DEVICES leaves)");
}

SamplerSettings WatchOptions::settings() const {
  if (interval_s_ < 0.01)
    options_.reject("--interval: the least is 10ms, and the sensors change only every 100ms");
  return {.choice = GpuChoice::from_environment(gpus_), .interval_s = interval_s_};
}

Findings findings_of(Watch& watch, AnalysisSink& sink) {
  if (!watch.failure().empty()) {
    return {.source = {.format = std::string(store::kFormatName)}, .warnings = {watch.failure()}};
  }
  watch.replay(sink);
  return sink.finish();
}

std::string saved_path(Watch& watch) { return watch.file().saved() ? watch.file().path() : ""; }

}  // namespace gpuwhy
