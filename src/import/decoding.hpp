#pragma once

// Inputs that wrap another, which must outlive them.

#include "model/io.hpp"

namespace gpuwhy {

bool is_gzip(std::string_view head);

/// The content of one or more gzip members. Damage ends it early and sets `damaged`. It throws
/// `InputError` once it has grown beyond the limits in docs/logs.md.
Input gunzipped(Input& packed, bool& damaged);

/// Whether `head` starts with UTF-16's byte order mark, as PowerShell and Excel write it.
bool is_utf16(std::string_view head);

Input utf16_as_utf8(Input& wide);

}  // namespace gpuwhy
