#pragma once

// Which counters to sample. They must fit one pass, and what fits differs from chip to chip.

#include <span>
#include <vector>

#include "cuda/cupti_sampling.hpp"
#include "model/readings.hpp"

namespace gpuwhy {

/// The metrics that fit one pass on a chip, and how they make readings.
class PmMetrics {
 public:
  /// Needs no GPU. `availability` may be null.
  PmMetrics(const cupti::SamplingApi& api, const char* chip, const std::uint8_t* availability);
  PmMetrics(const PmMetrics&) = delete;
  PmMetrics& operator=(const PmMetrics&) = delete;
  ~PmMetrics();

  bool has(Channel channel) const;
  const std::vector<const char*>& names() const { return names_; }
  const std::vector<std::uint8_t>& config() const { return config_; }
  cupti::Evaluator evaluator() const { return evaluator_; }

  /// Adds the readings that `values`, one for each of `names`, amount to.
  void store(std::span<const double> values, Readings& readings) const;

 private:
  struct Term {
    Channel channel;
    double weight;
  };

  bool fits(const std::vector<const char*>& names);

  const cupti::SamplingApi& api_;
  const char* chip_;
  const std::uint8_t* availability_;
  cupti::Evaluator evaluator_ = nullptr;
  std::vector<std::uint8_t> config_;
  std::vector<const char*> names_;
  std::vector<Term> terms_;  // One for each name.
};

}  // namespace gpuwhy
