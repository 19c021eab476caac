#pragma once

#include <stdexcept>

namespace gpuwhy::bench {

/// Fails a row, or the run. The text names the cause and the remedy.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A wrong command line or registration; the exit status is 2.
struct UsageError : Error {
  using Error::Error;
};

}  // namespace gpuwhy::bench
