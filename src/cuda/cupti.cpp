#include "cuda/cupti.hpp"

#include <glob.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace gpuwhy::cupti {
namespace {

using Paths = std::vector<std::string>;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// The folder as a pattern that matches only itself.
std::string literal(std::string_view folder) {
  std::string pattern;
  for (const char c : folder) {
    if (std::string_view("*?[]{},\\").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

void add_matches(const std::string& pattern, Paths& paths) {
  glob_t found{};
  if (glob(pattern.c_str(), GLOB_BRACE, nullptr, &found) == 0)
    paths.insert(paths.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
}

Paths loaded_libraries(std::string_view name_start) {
  // The names are copied only afterwards, since an exception must not pass through the loader.
  std::vector<const char*> names;
  names.reserve(4096);
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* data) {
        auto& list = *static_cast<std::vector<const char*>*>(data);
        if (info->dlpi_name != nullptr) list.push_back(info->dlpi_name);
        return list.size() == list.capacity() ? 1 : 0;
      },
      &names);
  Paths paths;
  for (const std::string_view path : names) {
    if (path.substr(path.rfind('/') + 1).starts_with(name_start)) paths.emplace_back(path);
  }
  return paths;
}

/// Python environments and toolkits, the ones in use first.
Paths prefixes() {
  Paths found = {variable("VIRTUAL_ENV"), variable("CONDA_PREFIX"), variable("CUDA_HOME"),
                 variable("CUDA_PATH")};
  const std::string path = variable("PATH") + ":";
  for (std::size_t start = 0, end = 0; (end = path.find(':', start)) != path.npos;
       start = end + 1) {
    const std::string folder = path.substr(start, end - start);
    if (folder.ends_with("/bin")) found.push_back(folder.substr(0, folder.size() - 4));
  }
  found.insert(found.end(), {variable("HOME") + "/.local", "/usr/local/cuda", "/opt/cuda"});
  std::erase_if(found, [](const std::string& prefix) { return !prefix.starts_with('/'); });
  return found;
}

Paths candidates(int driver_version) {
  Paths paths = loaded_libraries("libcupti");
  Paths files = {"libcupti.so.12"};
  if (driver_version >= 13000) files.insert(files.begin(), "libcupti.so.13");
  for (const std::string& runtime : loaded_libraries("libcudart.so")) {
    // CUDA 12's wheels have a folder for each library; a toolkit keeps CUPTI among its extras.
    const std::string beside = literal(runtime.substr(0, runtime.rfind('/') + 1)) +
                               "{.,../../cuda_cupti/lib,{..,../../..}/extras/CUPTI/lib64}/";
    for (const std::string& file : files) {
      if (runtime.starts_with('/')) add_matches(beside + file, paths);
    }
  }
  paths.insert(paths.end(), files.begin(), files.end());
  for (const std::string& prefix : prefixes()) {
    const std::string within =
        literal(prefix) +
        "/{lib64,lib,extras/CUPTI/lib64,lib/python3*/{site,dist}-packages/nvidia/*/lib}/";
    for (const std::string& file : files) add_matches(within + file, paths);
  }
  return paths;
}

/// The records of other versions are laid out differently, or may be.
bool is_known_version(void* handle) {
  unsigned version = 0;
  Function<unsigned*>(handle, {"cuptiGetVersion"})(&version);
  constexpr unsigned kOldest = 18;  // CUDA 11.8. From 13 on, it is 10,000 times the release.
  return (version >= kOldest && version < 1000) || version / 10'000 == 13;
}

}  // namespace

std::string Library::describe(Status status) const {
  const char* text = nullptr;
  Function<Status, const char**>(handle, {"cuptiGetResultString"})(status, &text);
  return text != nullptr ? text : "CUPTI error " + std::to_string(status);
}

Library open_library(int driver_version, const char* needed) {
  const std::string chosen = variable(kPathVariable);
  for (const std::string& path : chosen.empty() ? candidates(driver_version) : Paths{chosen}) {
    void* handle = dlopen(path.c_str(), RTLD_LAZY);
    if (handle == nullptr) continue;
    void* function = dlsym(handle, needed);
    Dl_info info{};
    if (function != nullptr && is_known_version(handle) && dladdr(function, &info) != 0)
      return {handle, info.dli_fname};
    dlclose(handle);
  }
  return {};
}

}  // namespace gpuwhy::cupti
