// The level that a calm node must reach, worked out from what the model knows to be true.
#pragma once

#include <functional>

#include "guard/rules/pressure.h"
#include "tests/model/world.h"

namespace guard::testing {

// `seen_finished` are the UIDs that the guard has been shown as finished by their kubelet. `stuck`
// says which ids the runtime will not remove.
Level BestLevel(const World& world, bool recovers, const TextSet<std::string>& seen_finished,
                const std::function<bool(std::string_view)>& stuck);

}  // namespace guard::testing
