// Compiled code, kept on disk between runs: in $ULPLAB_CACHE, or else in ulplab/ under the user's cache
// folder.
#pragma once

#include <functional>
#include <string>

namespace ulplab::user {

// What `build` gives, or gave before for this key. An entry that is damaged, or cannot be written, only costs
// the time to build again.
std::string cached(std::string_view key, const std::function<std::string()>& build);

// What the cache knows bytes by.
std::string digest(std::string_view bytes);

}  // namespace ulplab::user
