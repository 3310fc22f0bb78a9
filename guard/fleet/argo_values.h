// How much Argo's {{expressions}} can add to a text, from the values that the manifests give. Which
// pod gets a value is known only when it runs, so each is taken to get the longest.
#pragma once

#include "guard/fleet/pod_draft.h"

namespace guard::fleet {

class ArgoValues {
 public:
  explicit ArgoValues(const Yaml& workflow_metadata);

  // Takes in the parameters and the items of loops, at any depth.
  void Note(const Yaml& node);
  // Of all texts in `node`.
  std::size_t Growth(const Yaml& node);
  std::size_t LongestItem();

 private:
  std::size_t ValueOf(std::string_view expression);
  std::size_t Parameter(std::string_view name);
  void NoteItems(const Yaml& list);

  std::size_t metadata_bytes_;
  std::map<std::string_view, std::vector<const Yaml*>> parameters_;
  std::map<std::string_view, std::size_t> known_;  // The longest value of a parameter.
  std::vector<const Yaml*> lists_;                 // Those of withParam, until they are read.
  std::size_t longest_item_ = 0;
  int depth_ = 0;
};

}  // namespace guard::fleet
