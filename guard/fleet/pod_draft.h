// A pod as a controller would make it from a manifest, before it is weighed.
#pragma once

#include <map>

#include "base/yaml.h"
#include "guard/explain/weight.h"

namespace guard::fleet {

using base::Yaml;

inline constexpr std::size_t kLongestName = 253;
inline constexpr std::size_t kLongestGeneratedName = 63;
inline constexpr std::size_t kRandomSuffix = 5;
inline constexpr std::size_t kUidLength = 36;
inline constexpr std::string_view kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";

struct PodDraft {
  // Keys are views of the manifests, or constants. Of a value only its length matters.
  using Entries = std::map<std::string_view, std::size_t>;

  std::string part;  // Which of its object's pods this is; empty if there can be only one.
  PodShape shape;    // Without the labels and annotations.
  Entries labels;
  Entries annotations;
  const Yaml* not_text = nullptr;  // A value among those that the API server would refuse.
  bool applied = false;            // It has the copy of a manifest that kubectl apply adds.
  bool partial = false;            // The rest of it is defined elsewhere.
  std::uint64_t pods_kept = 0;     // How many such pods one object can leave; zero if unknown.

  // Each takes the place of what has the same key.
  void Put(const Yaml& map, Entries& entries);
  void PutMetadata(const Yaml& metadata);
  // What kubectl apply adds to `object`, where the pod gets that too.
  void PutLastApplied(const Yaml& object);
};

// Takes what is found in one object.
class PodSink {
 public:
  virtual ~PodSink() = default;
  virtual void Add(PodDraft pod) = 0;
  // It makes a pod that cannot be weighed. `why` is a sentence.
  virtual void Lacks(std::string why) = 0;
  // It creates another object.
  virtual void Embeds(const Yaml& object) = 0;
  // Call it before each task or template. False once the input has had too many.
  virtual bool Proceed() = 0;
  // Another object of the input, or null.
  [[nodiscard]] virtual const Yaml* Find(std::string_view kind, std::string_view name) const = 0;
  [[nodiscard]] virtual bool client_side_apply() const = 0;
};

PodShape ShapeOfSpec(const Yaml& spec);
ContainerShape ShapeOfContainer(const Yaml& container);
// A container that a controller adds, with an image of that length.
ContainerShape PlainContainer(std::string name, std::size_t image);

// Also of a name that the API server generates.
std::size_t NameLength(const Yaml& object);
// "tekton.dev", or "batch"; empty for the core group.
std::string_view GroupOf(const Yaml& object);

}  // namespace guard::fleet
