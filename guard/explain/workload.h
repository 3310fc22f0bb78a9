// Which workload a pod belongs to, told from the pod alone: a kubelet may read nothing else.
#pragma once

#include <string>
#include <string_view>

#include "guard/node/api_view.h"

namespace guard {

// The Deployment behind a ReplicaSet, the CronJob behind a Job, the workload that a well-known
// label names, or else `controller` itself. `template_hash` is the pod's label pod-template-hash.
Owner TopOwner(Owner controller, std::string_view template_hash,
               const cri::LabelledWorkload<std::string>& labelled);

// Kubernetes' own kinds that last. Each is a workload by itself, however light.
bool StandsAlone(std::string_view kind);
// Other kinds are made anew for each run, and so count together by their names' stable part.
bool HasLastingName(std::string_view kind);

// The first words of `name` that no program has generated, as a view of it: "build" of
// "build-x7k2p-test-pod". Empty if there are none.
std::string_view StablePart(std::string_view name);

// "build-*". `part` is a view of `name`.
std::string NamePattern(std::string_view name, std::string_view part);

}  // namespace guard
