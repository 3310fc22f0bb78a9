// The falsehood of each flaw, put into what the guard reads.
#pragma once

#include "tests/model/history.h"

namespace guard::testing {

// `names` holds the strings that this makes up.
void Falsify(Flaw flaw, MemoryRuntime& seen, std::deque<std::string>& names);
ApiView Falsified(Flaw flaw, ApiView view);
Presence Falsified(Flaw flaw, std::string_view path, Presence presence);

}  // namespace guard::testing
