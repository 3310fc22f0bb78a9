#include "cri/snapshot.h"

#include <array>

namespace cri {
namespace {

void Relocate(Arena& arena, std::initializer_list<std::string_view*> fields) {
  for (std::string_view* field : fields) {
    const std::string_view text = *field;
    char* copy = static_cast<char*>(arena.allocate(text.size(), 1));
    text.copy(copy, text.size());
    *field = std::string_view(copy, text.size());
  }
}

}  // namespace

std::string_view Name(ContainerState state) {
  constexpr std::array<std::string_view, 4> kNames{"created", "running", "exited", "unknown"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::string_view Name(SandboxState state) {
  constexpr std::array<std::string_view, 3> kNames{"ready", "notready", "unknown"};
  return kNames.at(static_cast<std::size_t>(state));
}

Container CopyInto(Arena& arena, Container container) {
  Relocate(arena, {&container.id, &container.sandbox_id, &container.name, &container.image,
                   &container.pod_uid, &container.pod_name, &container.pod_namespace,
                   &container.heaviest.key});
  return container;
}

Sandbox CopyInto(Arena& arena, Sandbox sandbox) {
  Relocate(arena, {&sandbox.id, &sandbox.pod_uid, &sandbox.pod_name, &sandbox.pod_namespace,
                   &sandbox.runtime_handler, &sandbox.heaviest.key, &sandbox.workload.name});
  return sandbox;
}

}  // namespace cri
