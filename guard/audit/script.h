// Splits shell text into commands and words. Nothing is expanded or run.
#pragma once

#include <string_view>
#include <vector>

#include "guard/audit/subject.h"

namespace guard::audit {

using Command = std::vector<Word>;

std::vector<Command> SplitScript(std::string_view script, int first_line);

}  // namespace guard::audit
