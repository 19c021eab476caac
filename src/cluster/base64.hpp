#pragma once

#include <string>
#include <string_view>

namespace gpuwhy {

std::string to_base64(std::string_view bytes);

/// Replaces `bytes`; false if `text` is not base64.
bool from_base64(std::string_view text, std::string& bytes);

}  // namespace gpuwhy
