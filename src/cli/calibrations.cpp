#include "cli/calibrations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/files.hpp"
#include "import/built_in_energy.hpp"
#include "import/energy_files.hpp"
#include "model/text.hpp"

namespace gpuwhy {
namespace {

namespace fs = std::filesystem;

/// A folder's JSON files, or else the path itself.
Arguments files_at(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  Arguments files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    if (entry.path().extension() == ".json" && entry.is_regular_file(error))
      files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

Arguments usual_files() {
  const std::string site = environment("GPUWHY_CALIBRATIONS"), own = own_calibration_folder();
  std::vector<std::string_view> places = split(site, ':');
  if (std::error_code error; fs::is_directory(own, error)) places.emplace_back(own);
  Arguments files;
  for (const std::string_view place : places) {
    if (!place.empty()) std::ranges::copy(files_at(std::string(place)), std::back_inserter(files));
  }
  return files;
}

}  // namespace

std::string own_calibration_folder() {
  const std::string data = environment("XDG_DATA_HOME"), home = environment("HOME");
  if (data.starts_with('/')) return data + "/gpuwhy/calibrations";
  return home.empty() ? "" : home + "/.local/share/gpuwhy/calibrations";
}

void apply_calibrations(const Arguments& paths, Findings& findings) {
  std::vector<energy::Calibration> calibrations;
  for (const std::string& path : paths) {
    for (const std::string& file : files_at(path))
      calibrations.push_back(read_file(file, read_calibration));
  }
  energy::split_power(calibrations, findings,
                      calibrations.size() == 1 ? calibrations.data() : nullptr);
  const auto left =
      std::ranges::find(findings.gpus, PowerModel::kUncalibrated, &GpuFindings::power_model);
  if (left == findings.gpus.end()) return;
  if (!paths.empty()) {
    findings.warnings.push_back(fmt::format(
        "--calibration holds none for GPU {}'s kind. Calibrate on such a card.", left->device.id));
  }

  calibrations.clear();
  for (const std::string& file : usual_files()) {
    try {
      calibrations.push_back(read_file(file, read_calibration));
    } catch (const Error& error) {
      findings.warnings.push_back(std::string("The calibration ") + error.what());
    }
  }
  std::ranges::move(built_in_calibrations(), std::back_inserter(calibrations));
  energy::split_power(calibrations, findings);
}

}  // namespace gpuwhy
