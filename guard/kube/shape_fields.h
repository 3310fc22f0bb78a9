// Picks out of a pod what its weight depends on, whether it comes from the API or from a manifest.
#pragma once

#include <functional>
#include <map>

#include "guard/explain/weight.h"
#include "guard/kube/json_reader.h"
#include "guard/kube/owner_fields.h"

namespace guard::kube {

struct ShapedPod {
  PodShape shape;
  std::string name;
  std::string pod_namespace;
  std::string node;
  std::string component;  // That label.
  Owner owner;
  std::optional<Rejection> rejection;
  std::string created_at;
  std::uint32_t restarts = 0;
  std::uint32_t lasting_containers = 0;  // All but the init containers that only run to their end.
  bool finished = false;
  bool deleting = false;
  bool is_ready_guard = false;
  bool in_runtime = true;  // Otherwise it never started, or the kubelet has cleared it.
};

// The length of `text` as a JSON string of Go's, which escapes <, > and & too.
std::size_t JsonStringBytes(std::string_view text);

// Hands over each pod found at `pod_path`.
class ShapeFields final : public JsonVisitor {
 public:
  using Sink = std::function<void(ShapedPod& pod)>;

  ShapeFields(std::string_view pod_path, Sink sink) : pod_path_(pod_path), sink_(std::move(sink)) {}
  void Value(std::string_view path, const std::string& value) override;
  [[nodiscard]] bool Wants(std::string_view path) const override;
  void EndObject(std::string_view path) override;

 private:
  void ReadMetadata(std::string_view key, const std::string& value);
  void ReadSpec(std::string_view key, const std::string& value);
  void ReadContainer(std::string_view key, const std::string& value);
  void ReadStatus(std::string_view key, const std::string& value);
  void EndPod();

  struct Open {
    ShapedPod pod;
    OwnerFields owner;
    ContainerShape container;
    std::string hook_key;  // Of the value before, which an array shares.
    // The fields of a port that the API server fills in, if they are left out.
    bool port_has_protocol = false;
    std::size_t port_digits = 0;
    std::size_t container_host_ports = 0;
    bool port_has_host_port = false;
    std::vector<std::size_t> host_port_bytes;  // For each container, on the node's network.
    bool container_is_sidecar = false;
    bool host_network = false;
    std::string status_name;
    std::uint32_t status_records = 0;
    std::map<std::string, std::uint32_t> records;  // By container name.
    std::string phase;
    std::string reason;
    std::string message;
    bool is_guard = false;
    bool admitted = false;
    bool any_ready = false;
    bool any_exit = false;
  };

  std::string_view pod_path_;
  Sink sink_;
  Open open_;
};

}  // namespace guard::kube
