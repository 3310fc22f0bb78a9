// What a pod adds to each list, worked out from its spec as the kubelet and the runtime write it.
#pragma once

#include <string>
#include <vector>

#include "guard/rules/pressure.h"

namespace guard {

// Lengths are in bytes; those of the hook and the ports are of their JSON.
struct ContainerShape {
  std::string name;
  std::size_t image = 0;
  std::size_t repository = 0;  // The image without its tag or digest.
  std::size_t pre_stop = 0;
  std::size_t ports = 0;
  std::size_t message_path = std::string_view("/dev/termination-log").size();
  std::size_t message_policy = std::string_view("File").size();
  std::uint32_t records = 1;  // How many runs of it the runtime holds.
};

struct PodShape {
  std::size_t name = 0;
  std::size_t pod_namespace = 0;
  std::size_t grace_digits = 2;
  std::size_t runtime_class = 0;
  bool stopped = false;
  std::vector<ContainerShape> containers;
  // The labels and annotations together, and the heaviest of them.
  std::uint64_t entry_bytes = 0;
  std::string heaviest_key;
  std::uint32_t heaviest_bytes = 0;
  bool heaviest_is_label = false;

  void AddEntry(bool label, std::string_view key, std::size_t value_bytes);
};

struct Weight {
  Sizes bytes;
  PerList<cri::HeavyEntry> heaviest;  // Its keys may be views of the shape.
};

// They differ in how they name a container's image.
enum class RuntimeKind : std::uint8_t { kContainerd, kContainerd16, kContainerd23, kCrio, kDocker };
RuntimeKind RuntimeOf(const ApiNode& node);

Weight WeighPod(const PodShape& pod, RuntimeKind runtime);

// What a label or an annotation adds to an item.
std::uint64_t EntryBytes(std::size_t key, std::size_t value);

}  // namespace guard
