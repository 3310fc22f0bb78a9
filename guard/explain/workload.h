// Which workload a pod belongs to, told from the pod alone: a kubelet may read nothing else.
#pragma once

#include <string_view>

#include "guard/node/api_view.h"

namespace guard {

// The Deployment behind a ReplicaSet, the CronJob behind a Job, or else `controller` itself.
// `template_hash` is the pod's label pod-template-hash.
Owner TopOwner(Owner controller, std::string_view template_hash);

// Without the numbers and random letters that were put at its end.
std::string_view NamePrefix(std::string_view name);

}  // namespace guard
