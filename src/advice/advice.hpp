#pragma once

// What a rule returns. It holds no words: those are in report/words/advice.cpp.

#include <vector>

#include "analysis/findings.hpp"

namespace gpuwhy::advice {

/// What is wrong.
enum class Kind : std::uint8_t {
  kArithmetic,
  kBandwidth,
  kUnfused,
  kUnderfilled,
  kLatency,
  kTail,
  kHost,
  kCopy,
  kCommunication,
  kVideo,
  kPauses,
  kThrottle,
  kUndecided,
};

/// What to do about it.
enum class Remedy : std::uint8_t {
  // For arithmetic.
  kRelieveTensorCores,
  kUseFp32,
  kCutIntegerWork,
  kGetTensorCores,
  kCheckTensorCores,
  kUseTensorCoresMore,
  kUseTensorCores,
  kUseMixedPrecision,
  // For memory.
  kMoveFewerBytes,
  kFuseKernels,
  // For SMs that are empty or stalled.
  kLaunchMoreBlocks,
  kGiveLargerProblem,
  kRunMoreThreads,
  kProfileStalls,
  kSeeStalledKernels,
  // For the host.
  kFindTheWait,
  kGetMoreCores,
  kLaunchFewerKernels,
  kUseLoaderWorkers,
  kFeedSooner,
  kFeedSoonerOrUseGraphs,
  kOverlapPauses,
  // For the host, where a profiler saw what it did.
  kStartLoaderWorkers,
  kSpeedUpLoader,
  kReadFewerValues,
  kWaitLess,
  kSpeedUpHostWork,
  // For video.
  kLightenEncoding,
  kLightenDecoding,
  // For links.
  kPinMemory,
  kCopyLess,
  kBalanceRanks,
  kStopTakingTurns,
  // For a clock that is held down.
  kCheckCooling,
  kCheckPowerSupply,
  kAcceptPowerCap,
  kFreeTheClock,
  // For one kernel.
  kFillSms,
  kFillWave,
  kRoundGrid,
  kUseFewerRegisters,
  kUseLessSharedMemory,
  kUseLargerBlocks,
  kProfileWarps,
  kReuseData,
  kDoLessArithmetic,
  kPadSizes,
  kCompileOperator,
  // For settling a verdict.
  kProfileOrCount,
  kShowGraphs,
  kFindUnseenWork,
  kRunLonger,
  kLogMoreCounters,
  kTraceCollectives,
  kProfileKernels,
  kCountOrProfile,
  kCountOrTrace,
  kLogMoreColumns,
};

/// It points into the findings, and each part is null where it does not apply.
struct Place {
  const Phase* phase = nullptr;
  const Group* group = nullptr;
  const Shape* kernel = nullptr;
};

/// The figures that a rule went by. It leaves the others missing.
struct Evidence {
  double time_s = kMissing;      ///< How long the trouble lasted.
  double capability = kMissing;  ///< It decides which types the tensor cores take.
  double blocks_wanted = kMissing;
  double last_wave_pct = kMissing;
  double occupancy_pct = kMissing;
  double free_memory_mib = kMissing;  ///< Only if a batch of twice the size would fit.
  double memory_bound_pct = kMissing;
  double host_cores = kMissing;
  double lost_clock_share = kMissing;
  double temperature_c = kMissing;
  double power_limit_w = kMissing;
  std::vector<Channel> unlogged;
  double idle_share = kMissing;  ///< Of the GPU's idle time, what has this cause.
  std::string operator_name;
};

/// A rule that knows only a ceiling leaves the other two as they are.
struct Saving {
  double likely_s = kMissing;
  double least_s = 0;
  double most_s = kMissing;
};

struct Advice {
  Kind kind{};
  Remedy remedy{};
  Evidence evidence;
  Saving saving;
  Place place;
};

}  // namespace gpuwhy::advice
