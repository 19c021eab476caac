#pragma once

namespace gpuwhy::tracer {

/// Sends the calls that the program and its loaded libraries make to the function `name` to
/// `replacement` instead. It misses calls through `dlsym`, and from libraries loaded later.
void redirect_calls(const char* name, void* replacement);

}  // namespace gpuwhy::tracer
