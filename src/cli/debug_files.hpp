#pragma once

#include <map>

#include "cli/console.hpp"
#include "cluster/sacct.hpp"

namespace gpuwhy {

/// --dump-files: sacct's rows as DEBUG_RAW.csv, and those of jobs that ran as DEBUG_DF.csv, with
/// the users renamed u0, u1 and so on.
class DebugFiles {
 public:
  DebugFiles();

  void add(const SacctRow& row);
  void flush();

 private:
  Output raw_file_, clean_file_;
  std::string raw_, clean_;
  std::map<std::string, std::size_t, std::less<>> users_;
};

}  // namespace gpuwhy
