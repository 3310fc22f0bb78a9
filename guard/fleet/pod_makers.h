// The pods that each kind of object makes.
#pragma once

#include "base/status.h"
#include "guard/fleet/pod_draft.h"

namespace guard::fleet {

// Kubernetes' own kinds. False if `kind` is none of those that make pods; an error if the object
// has no containers.
absl::StatusOr<bool> FindBuiltInPods(const Yaml& object, std::string_view kind, PodSink& sink);
std::uint64_t CountOr(const Yaml& value, std::uint64_t otherwise);
// The most pods that a Job with this spec leaves. `cron` is the spec of its CronJob, or a null
// node.
std::uint64_t PodsKept(const Yaml& job, const Yaml& cron);

void FindTektonPods(const Yaml& object, std::string_view kind, PodSink& sink);
void FindArgoPods(const Yaml& object, std::string_view kind, PodSink& sink);

// For any other kind: whatever has the structure of a pod's spec, at any depth.
void FindPodTemplates(const Yaml& object, PodSink& sink);

enum class PodSource : std::uint8_t {
  kUnknown,    // It may have templates.
  kTemplates,  // It makes pods, even where it has no template.
  kOwnSyntax,  // It makes pods, and a list of containers in it is only a part of one.
  kNoPods,     // A list of containers in it is a pattern or a patch.
  kMisspelt,   // The API server would refuse it.
  kTekton,
  kArgo,
};
PodSource PodSourceOf(std::string_view group, std::string_view kind);

}  // namespace guard::fleet
