#pragma once

namespace gpuwhy {

/// Gives back the pages of a loaded library's zero-filled data that hold nothing but zeros.
///
/// NVML clears 13 MiB of tables when it starts, and uses a few pages of them. A released page
/// still reads as zeros, so the library sees no change. No other thread may be calling it.
void release_zero_pages(void* library);

}  // namespace gpuwhy
