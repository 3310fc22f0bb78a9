// What the guard writes about a Node and its pods: one condition, a cordon, and Events.
#pragma once

#include <cstdint>
#include <string>

#include "base/clock.h"
#include "guard/explain/owner_notices.h"
#include "guard/kube/client.h"
#include "guard/plan/cordon.h"

namespace guard::kube {

struct Condition {
  std::string status;  // "True", "False" or "Unknown".
  std::string reason;
  std::string message;
  std::optional<Measurement> measurement;
  base::Time since;
};

absl::Status SetCondition(Client& client, const std::string& node, const Condition& condition,
                          base::Time now);
absl::Status RemoveCondition(Client& client, const std::string& node);

// kAborted if the Node has changed since it was read.
absl::Status ChangeCordon(Client& client, const ApiNode& node, CordonChange change);

// One Event object, which stands for every happening of its reason.
struct Event {
  std::string reason;
  bool warning = false;
  std::string message;
  std::uint64_t count = 0;
  base::Time first;
  base::Time last;
  std::string name;                   // Empty until it has been created.
  std::optional<OwnerNotice> of_pod;  // Otherwise it is the Node's.
};

Event EventOf(OwnerNotice notice, base::Time now);

// Updates the object, or creates it if there is none: Events expire.
absl::Status PostEvent(Client& client, const std::string& node, Event& event);

}  // namespace guard::kube
