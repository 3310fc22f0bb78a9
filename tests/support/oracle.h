// What the generated Protobuf parser makes of a list reply, to hold the wire scan against.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cri/api.pb.h"
#include "cri/snapshot.h"

namespace guard::testing {

namespace v1 = runtime::v1;

// In a map, the last entry of a key wins.
inline std::string_view Lookup(const google::protobuf::RepeatedPtrField<v1::Entry>& entries,
                               std::string_view key) {
  std::string_view value;
  for (const v1::Entry& entry : entries) {
    if (entry.key() == key) value = entry.value();
  }
  return value;
}

template <typename State>
State StateOf(int wire) {
  const bool known = wire >= 0 && wire < static_cast<int>(State::kUnknown);
  return known ? static_cast<State>(wire) : State::kUnknown;
}

// Without `bytes` and `heaviest`, which depend on how the message was written.
inline cri::Container Expected(const v1::Container& parsed) {
  const std::string_view name = Lookup(parsed.labels(), "io.kubernetes.container.name");
  const std::string& written = parsed.image().user_specified_image();
  cri::Container item{.id = parsed.id(),
                      .sandbox_id = parsed.pod_sandbox_id(),
                      .name = name.empty() ? parsed.metadata().name() : name,
                      .image = written.empty() ? parsed.image().image() : written,
                      .pod_uid = Lookup(parsed.labels(), "io.kubernetes.pod.uid"),
                      .pod_name = Lookup(parsed.labels(), "io.kubernetes.pod.name"),
                      .pod_namespace = Lookup(parsed.labels(), "io.kubernetes.pod.namespace"),
                      .created_at = base::Time(base::Duration(parsed.created_at())),
                      .attempt = parsed.metadata().attempt(),
                      .state = StateOf<cri::ContainerState>(parsed.state())};
  item.labelled = !name.empty() && !item.pod_uid.empty() && !item.pod_name.empty() &&
                  !item.pod_namespace.empty();
  return item;
}

inline cri::Sandbox Expected(const v1::PodSandbox& parsed) {
  const std::string_view uid = Lookup(parsed.labels(), "io.kubernetes.pod.uid");
  cri::LabelledWorkload<std::string_view> workload;
  for (const auto& label : parsed.labels()) workload.Offer(label.key(), label.value());
  return {.id = parsed.id(),
          .pod_uid = parsed.metadata().uid(),
          .pod_name = parsed.metadata().name(),
          .pod_namespace = parsed.metadata().namespace_(),
          .runtime_handler = parsed.runtime_handler(),
          .created_at = base::Time(base::Duration(parsed.created_at())),
          .attempt = parsed.metadata().attempt(),
          .state = StateOf<cri::SandboxState>(parsed.state()),
          .labelled = !uid.empty() && uid == parsed.metadata().uid(),
          .from_api = Lookup(parsed.annotations(), "kubernetes.io/config.source") == "api",
          .keep = Lookup(parsed.annotations(), "cri-guard/keep") == "true",
          .workload = workload};
}

template <typename Item, typename Parsed>
bool Agree(const std::vector<Item>& scanned, const Parsed& parsed) {
  return std::equal(scanned.begin(), scanned.end(), parsed.begin(), parsed.end(),
                    [](Item item, const auto& message) {
                      item.bytes = 0;
                      item.heaviest = {};
                      return item == Expected(message);
                    });
}

inline std::vector<std::string_view> Chunks(std::string_view bytes, std::size_t size) {
  std::vector<std::string_view> chunks;
  for (std::size_t at = 0; at < bytes.size(); at += size) chunks.push_back(bytes.substr(at, size));
  return chunks;
}

}  // namespace guard::testing
