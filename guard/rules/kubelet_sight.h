// Whether a list over the limit really blinds this node's kubelet.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "guard/node/observation.h"

namespace guard {

// Its gate, its version and --kubelet-lists do not rule out that it streams.
bool MayStream(const Observation& observation);

// Which calls to take the kubelet for making, and why. `kubelet_lists` must still be unary.
std::pair<KubeletLists, std::string_view> DecideKubeletLists(const Observation& observation);

// For a node that is over the limit: what shows that its kubelet can see all the same; empty if
// nothing does. While anything does, no pod is evicted and the kubelet is not restarted.
std::string_view EvidenceOfSight(const Observation& observation);

}  // namespace guard
