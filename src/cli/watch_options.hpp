#pragma once

#include "capture/watch.hpp"
#include "cli/analysis_sink.hpp"
#include "cli/options.hpp"

namespace gpuwhy {

/// The flags that `run` and `record` share.
class WatchOptions {
 public:
  explicit WatchOptions(Options& options);

  /// These two are for after parsing, and throw `UsageError`.
  SamplerSettings settings() const;
  std::string path() const { return expand_output_name(output_); }

 private:
  const Options& options_;
  std::string output_;
  std::string gpus_;
  double interval_s_ = SamplerSettings{}.interval_s;
};

/// Analyses a watch that has stopped.
Findings findings_of(Watch& watch, AnalysisSink& sink);

/// The path of a stopped watch's recording; empty if nothing could be saved.
std::string saved_path(Watch& watch);

}  // namespace gpuwhy
