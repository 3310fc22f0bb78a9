#include "guard/fleet/pod_draft.h"

#include "base/text.h"
#include "guard/kube/shape_fields.h"

namespace guard::fleet {
namespace {

void Visit(const Yaml& node, std::string& path, kube::JsonVisitor& visitor) {
  if (node.scalar()) return visitor.Value(path, std::string(node.text()));
  if (!visitor.Wants(path)) return;
  const std::size_t length = path.size();
  for (std::size_t i = 0; i < node.items().size(); ++i) {
    if (node.map()) path.append("/").append(node.keys()[i].text());
    Visit(node.items()[i], path, visitor);
    path.resize(length);
  }
  if (node.map()) visitor.EndObject(path);
}

// Of a pod that has only `node`, at `path`.
PodShape ShapeWith(const Yaml& node, std::string path) {
  PodShape shape;
  kube::ShapeFields fields("", [&](kube::ShapedPod& read) { shape = std::move(read.shape); });
  Visit(node, path, fields);
  fields.EndObject("");
  return shape;
}

std::size_t JsonBytes(const Yaml& node) {
  if (node.null()) return std::string_view("null").size();
  if (node.scalar()) {
    const bool bare =
        !node.quoted && !node.block &&
        (node.text() == "true" || node.text() == "false" || base::ParseInteger(node.text()).ok());
    return bare ? node.text().size() : kube::JsonStringBytes(node.text());
  }
  std::size_t bytes = 1 + std::max<std::size_t>(node.items().size(), 1);
  for (const Yaml& key : node.keys()) bytes += kube::JsonStringBytes(key.text()) + 1;
  for (const Yaml& item : node.items()) bytes += JsonBytes(item);
  return bytes;
}

// The manifest as JSON, with the namespace and the annotations that kubectl fills in, and a
// newline.
std::size_t LastAppliedBytes(const Yaml& pod) {
  const Yaml& metadata = pod["metadata"];
  return JsonBytes(pod) + 1 +
         (metadata["annotations"].null() ? std::string_view(R"("annotations":{},)").size() : 0) +
         (metadata["namespace"].null() ? std::string_view(R"("namespace":"default",)").size() : 0);
}

}  // namespace

void PodDraft::Put(const Yaml& map, Entries& entries) {
  for (std::size_t i = 0; i < map.keys().size(); ++i) {
    const Yaml& value = map.items()[i];
    if (!value.scalar() && !value.null()) not_text = &value;
    entries[map.keys()[i].text()] = value.text().size();
  }
}

void PodDraft::PutMetadata(const Yaml& metadata) {
  Put(metadata["labels"], labels);
  Put(metadata["annotations"], annotations);
}

void PodDraft::PutLastApplied(const Yaml& object) {
  // kubectl cannot apply an object whose name is generated.
  if (object["metadata"]["name"].null() || annotations.contains(kLastApplied)) return;
  annotations[kLastApplied] = LastAppliedBytes(object);
  applied = true;
}

PodShape ShapeOfSpec(const Yaml& spec) { return ShapeWith(spec, "/spec"); }

ContainerShape ShapeOfContainer(const Yaml& container) {
  return container.map() ? ShapeWith(container, "/spec/containers").containers.at(0)
                         : ContainerShape();
}

ContainerShape PlainContainer(std::string name, std::size_t image) {
  return {.name = std::move(name), .image = image, .repository = image};
}

std::size_t NameLength(const Yaml& object) {
  const Yaml& metadata = object["metadata"];
  if (!metadata["name"].text().empty()) return metadata["name"].text().size();
  return std::min(metadata["generateName"].text().size() + kRandomSuffix, kLongestGeneratedName);
}

std::string_view GroupOf(const Yaml& object) {
  const std::string_view version = object["apiVersion"].text();
  return version.substr(0, version.find('/') == std::string_view::npos ? 0 : version.find('/'));
}

}  // namespace guard::fleet
