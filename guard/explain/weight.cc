#include "guard/explain/weight.h"

#include <absl/strings/str_split.h>

#include <protozero/varint.hpp>

#include "base/text.h"
#include "guard/explain/causes.h"

namespace guard {
namespace {

constexpr std::size_t kIdBytes = 64;
constexpr std::size_t kUidBytes = 36;
constexpr std::size_t kDigestBytes = 71;  // "sha256:" and an id.
constexpr std::size_t kTimeField = 10;
constexpr std::size_t kStateField = 2;

// A tag, a length and that many bytes.
std::uint64_t Field(std::uint64_t bytes) {
  return 1 + static_cast<std::uint64_t>(protozero::length_of_varint(bytes)) + bytes;
}

std::uint64_t Entry(std::string_view key, std::size_t value) {
  return EntryBytes(key.size(), value);
}

std::uint64_t PodLabels(const PodShape& pod) {
  return Entry(cri::kPodNameLabel, pod.name) + Entry(cri::kPodNamespaceLabel, pod.pod_namespace) +
         Entry(cri::kPodUidLabel, kUidBytes);
}

std::uint64_t SandboxBytes(const PodShape& pod, RuntimeKind runtime) {
  constexpr std::size_t kTimeText = 30;
  const std::uint64_t metadata = Field(pod.name) + Field(kUidBytes) + Field(pod.pod_namespace);
  return Field(Field(kIdBytes) + Field(metadata) + (pod.stopped ? kStateField : 0) + kTimeField +
               PodLabels(pod) + pod.entry_bytes + Entry("kubernetes.io/config.seen", kTimeText) +
               Entry(cri::kSourceAnnotation, 3) +
               (runtime == RuntimeKind::kCrio ? Entry(cri::kContainerNameLabel, 3) : 0) +
               (pod.runtime_class > 0 ? Field(pod.runtime_class) : 0));
}

std::uint64_t ImageBytes(const ContainerShape& container, RuntimeKind runtime) {
  if (runtime == RuntimeKind::kCrio)
    return Field(Field(kIdBytes)) + Field(container.repository + 1 + kDigestBytes) +
           Field(kIdBytes);
  // Its number, 18, takes a second byte.
  const bool has_written =
      runtime == RuntimeKind::kContainerd || runtime == RuntimeKind::kContainerd23;
  const std::uint64_t as_written = has_written ? 1 + Field(container.image) : 0;
  const std::uint64_t image_id = runtime == RuntimeKind::kContainerd23 ? Field(kDigestBytes) : 0;
  return Field(Field(kDigestBytes) + as_written) + Field(kDigestBytes) + image_id;
}

std::uint64_t ContainerBytes(const PodShape& pod, const ContainerShape& container,
                             RuntimeKind runtime) {
  constexpr std::size_t kHashText = 8;
  const std::uint64_t annotations =
      Entry("io.kubernetes.container.hash", kHashText) +
      Entry("io.kubernetes.container.restartCount", 1) +
      Entry(kMessagePathKey, container.message_path) +
      Entry("io.kubernetes.container.terminationMessagePolicy", container.message_policy) +
      Entry("io.kubernetes.pod.terminationGracePeriod", pod.grace_digits) +
      (container.pre_stop > 0 ? Entry(kPreStopKey, container.pre_stop) : 0) +
      (container.ports > 0 ? Entry(kPortsKey, container.ports) : 0);
  return Field(2 * Field(kIdBytes) + Field(Field(container.name.size())) +
               ImageBytes(container, runtime) + kStateField + kTimeField + PodLabels(pod) +
               Entry(cri::kContainerNameLabel, container.name.size()) + annotations);
}

}  // namespace

std::uint64_t EntryBytes(std::size_t key, std::size_t value) {
  return Field(Field(key) + Field(value));
}

RuntimeKind RuntimeOf(const ApiNode& node) {
  if (node.runtime == "cri-o") return RuntimeKind::kCrio;
  if (node.runtime == "docker") return RuntimeKind::kDocker;
  const std::pair<std::string, std::string> parts = absl::StrSplit(node.runtime_version, '.');
  const std::pair version(base::ParseInteger(parts.first).value_or(0),
                          base::ParseInteger(parts.second).value_or(0));
  if (version.first == 1 && version.second == 6) return RuntimeKind::kContainerd16;
  return version.first > 2 || (version.first == 2 && version.second >= 3)
             ? RuntimeKind::kContainerd23
             : RuntimeKind::kContainerd;
}

void PodShape::AddEntry(bool label, std::string_view key, std::size_t value_bytes) {
  // A mirror pod has these. The kubelet gives the first two to every sandbox, and the last to none.
  if (!label && (key == "kubernetes.io/config.seen" || key == cri::kSourceAnnotation ||
                 key == "kubernetes.io/config.mirror"))
    return;
  const std::uint64_t bytes = EntryBytes(key.size(), value_bytes);
  entry_bytes += bytes;
  if (bytes <= heaviest_bytes || bytes < cri::HeavyEntry::kLeastBytes) return;
  heaviest_key = key;
  heaviest_bytes = static_cast<std::uint32_t>(bytes);
  heaviest_is_label = label;
}

Weight WeighPod(const PodShape& pod, RuntimeKind runtime) {
  Weight weight{
      .bytes = {.sandboxes = SandboxBytes(pod, runtime)},
      .heaviest = {.sandboxes = {pod.heaviest_key, pod.heaviest_bytes, pod.heaviest_is_label}}};
  for (const ContainerShape& container : pod.containers)
    weight.bytes.containers += container.records * ContainerBytes(pod, container, runtime);
  for (const auto& [key, field] : {std::pair(kPreStopKey, &ContainerShape::pre_stop),
                                   std::pair(kPortsKey, &ContainerShape::ports),
                                   std::pair(kMessagePathKey, &ContainerShape::message_path)}) {
    std::uint64_t bytes = 0;
    for (const ContainerShape& container : pod.containers) {
      const std::uint64_t each = Entry(key, container.*field);
      if (each >= cri::HeavyEntry::kLeastBytes) bytes += container.records * each;
    }
    if (bytes > weight.heaviest.containers.bytes)
      weight.heaviest.containers = {key, static_cast<std::uint32_t>(bytes)};
  }
  return weight;
}

}  // namespace guard
