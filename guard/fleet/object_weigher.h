// Weighs the pods of one object after another, and notes what it could not.
#pragma once

#include <array>
#include <set>

#include "guard/fleet/manifest.h"
#include "guard/fleet/pod_draft.h"

namespace guard::fleet {

struct FileObject {
  std::string file;
  std::string kind;  // The items of a typed list, such as a PodList, need not state theirs.
  Yaml::Pointer object;
};

class ObjectWeigher final : private PodSink {
 public:
  ObjectWeigher(const Options& options, Manifests& result) : options_(options), result_(result) {}

  void Add(FileObject object);
  // For the objects that may refer to others. An error if the input makes too many pods.
  absl::Status Finish();

 private:
  // The object at hand. One that another embeds takes the name of that if it has none.
  struct Subject {
    const FileObject* outer = nullptr;
    std::string source;
    std::string kind;
    std::string pod_namespace;
    std::string name;
    int depth = 0;
    std::set<std::string> lacks;
  };

  void Weigh(const FileObject& object);
  void Search(const Yaml& object, const std::string& kind);
  void Skip(Skipped::Why why, std::string detail);

  void Add(PodDraft pod) override;
  void Lacks(std::string why) override;
  void Embeds(const Yaml& object) override;
  bool Proceed() override;
  [[nodiscard]] const Yaml* Find(std::string_view kind, std::string_view name) const override;
  [[nodiscard]] bool client_side_apply() const override;

  const Options& options_;
  Manifests& result_;
  Subject subject_;
  std::vector<FileObject> waiting_;
  // By kind, name, namespace and file. "*" stands for the last of any.
  std::map<std::array<std::string, 4>, const Yaml*> definitions_;
  std::uint64_t work_ = 0;  // In bytes of pods.
};

}  // namespace guard::fleet
