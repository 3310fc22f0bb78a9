// Works out from a pod's JSON who wrote its phase.
#pragma once

#include <string>
#include <string_view>

#include "guard/node/observation.h"

namespace guard::kube {

// Paths are from the pod's root, and can come in any order.
class PhaseOwnerFields {
 public:
  void Value(std::string_view path, const std::string& value);
  void EndObject(std::string_view path);

  // These two are for a pod that has been read to its end.
  [[nodiscard]] PhaseWriter Writer() const;
  [[nodiscard]] std::uint64_t Version() const;

 private:
  // One entry of managedFields.
  struct Manager {
    std::string name;
    std::string time;
    bool applied = false;
    bool owns_phase = false;
    bool owns_start_time = false;
  };

  void EndManager();

  Manager open_;
  std::string kubelet_;  // The name of the phase's owner, if that may be the kubelet.
  bool owned_by_other_ = false;
  std::string writes_;  // The name and time of each owner of the phase.
  std::string resource_version_;
  bool container_runs_ = false;
  bool collected_ = false;  // The pod garbage collector may have written the phase.
};

}  // namespace guard::kube
