// Which workload a pod belongs to, told from the pod alone: a kubelet may read nothing else.
#pragma once

#include <string>
#include <string_view>

namespace guard {

// A pod's controller. Both are empty for a bare pod.
struct Owner {
  std::string kind;
  std::string name;
};

// The Deployment behind a ReplicaSet, the CronJob behind a Job, or else `controller` itself.
// `template_hash` is the pod's label pod-template-hash.
Owner TopOwner(Owner controller, std::string_view template_hash);

// Without the numbers and random letters that were put at its end.
std::string_view NamePrefix(std::string_view name);

}  // namespace guard
