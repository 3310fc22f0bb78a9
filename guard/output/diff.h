// Shows how a file would change.
#pragma once

#include <string>

namespace guard::output {

// One hunk in the unified format, as printable text.
std::string Diff(const std::string& before, const std::string& after, const std::string& source);

}  // namespace guard::output
