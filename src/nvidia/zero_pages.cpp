#include "nvidia/zero_pages.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <span>

namespace gpuwhy {
namespace {

// ASan guards the gaps between a library's variables, which this reads on purpose.
[[gnu::no_sanitize_address]] bool is_zero(const char* page, std::size_t bytes) {
  char any = 0;
  for (std::size_t i = 0; i < bytes; ++i) any |= page[i];
  return any == 0;
}

void release_between(std::uintptr_t begin, std::uintptr_t end) {
  const auto bytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  // Whole pages only: the first partial one is backed by the file, and would not come back zero.
  for (std::uintptr_t at = (begin + bytes - 1) / bytes * bytes; at + bytes <= end; at += bytes) {
    char* page = reinterpret_cast<char*>(at);  // NOLINT(performance-no-int-to-ptr): from the loader
    if (is_zero(page, bytes)) madvise(page, bytes, MADV_DONTNEED);
  }
}

int release_if_wanted(dl_phdr_info* object, std::size_t /*size*/, void* wanted) {
  const auto* library = static_cast<const link_map*>(wanted);
  if (object->dlpi_addr != library->l_addr ||
      std::strcmp(object->dlpi_name, library->l_name) != 0) {
    return 0;
  }
  for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (header.p_type != PT_LOAD || (header.p_flags & PF_W) == 0) continue;
    const std::uintptr_t start = object->dlpi_addr + header.p_vaddr;
    release_between(start + header.p_filesz, start + header.p_memsz);
  }
  return 1;
}

}  // namespace

void release_zero_pages(void* library) {
  link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0) {
    dl_iterate_phdr(release_if_wanted, map);
  }
}

}  // namespace gpuwhy
