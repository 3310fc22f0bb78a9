// Finds pod templates by their structure, so that a kind needs no code of its own.
#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "guard/fleet/pod_makers.h"

namespace guard::fleet {
namespace {

bool IsPodSpec(const Yaml& node) {
  const Yaml& containers = node["containers"];
  // Knative needs no name, and some operators fill in the image.
  return containers.sequence() && std::ranges::any_of(containers.items(), [](const Yaml& each) {
           return each["name"].scalar() || each["image"].scalar();
         });
}

bool IsObject(const Yaml& node) {
  return node["apiVersion"].scalar() && node["kind"].scalar() && node["spec"].map();
}

class TemplateSearch {
 public:
  TemplateSearch(const Yaml& object, PodSink& sink) : name_(NameLength(object)), sink_(sink) {}

  // `word` is the node's key, or its name in a list.
  void Walk(const Yaml& node, std::string_view word) {
    if (node.items().empty()) return;
    if (!path_.empty() && IsObject(node)) return sink_.Embeds(node);
    path_.push_back({&node, word});
    if (IsPodSpec(node)) {
      if (sink_.Proceed()) AddPod();
    } else {
      NotePodMetadata(node, word);
      for (std::size_t i = 0; i < node.items().size(); ++i) {
        const Yaml& item = node.items()[i];
        if (node.sequence()) {
          Walk(item, item[item["name"].null() ? "groupName" : "name"].text());
        } else if (path_.size() > 1 || node.keys()[i].text() != "status") {
          Walk(item, node.keys()[i].text());
        }
      }
    }
    path_.pop_back();
  }

  // Metadata for pods whose containers an operator adds can be too heavy by itself.
  void AddLooseMetadata() {
    for (auto& [annotations, part] : loose_) {
      if (used_.contains(annotations) || !sink_.Proceed()) continue;
      PodDraft pod{.part = std::move(part), .partial = true};
      pod.Put(*annotations, pod.annotations);
      if (pod.not_text == nullptr) sink_.Add(std::move(pod));
    }
  }

 private:
  struct Step {
    const Yaml* node;
    std::string_view word;
  };

  [[nodiscard]] const Yaml& Above(std::size_t steps) const {
    static const Yaml kNothing;
    return steps < path_.size() ? *path_[path_.size() - 1 - steps].node : kNothing;
  }

  // The last two words that tell it from others: "workerGroupSpecs.gpu".
  [[nodiscard]] std::string Part() const {
    std::string part;
    int words = 0;
    for (auto step = path_.rbegin(); step != path_.rend() && words < 2; ++step) {
      const std::string_view word = step->word.substr(0, kLongestGeneratedName);
      if (word.empty() || word == "spec" || word == "template") continue;
      part.insert(0, std::string(word) + (words++ == 0 ? "" : "."));
    }
    return part;
  }

  void NotePodMetadata(const Yaml& node, std::string_view word) {
    constexpr auto kMetadata = std::to_array<std::string_view>(
        {"podMetadata", "canaryMetadata", "stableMetadata", "activeMetadata", "previewMetadata"});
    const Yaml& annotations = word == "podAnnotations" ? node
                              : word == "podTemplate"  ? node["metadata"]["annotations"]
                                                       : node["annotations"];
    if (annotations.map() && (word == "podAnnotations" || word == "podTemplate" ||
                              std::ranges::count(kMetadata, word) > 0))
      loose_.emplace_back(&annotations, Part());
  }

  void AddPod() {
    PodDraft pod{.part = Part(), .shape = ShapeOfSpec(Above(0))};
    pod.shape.name = std::min(name_ + 1 + kRandomSuffix, kLongestGeneratedName);
    // Beside a spec, as in a template, or within it.
    const bool in_template = base::Lower(path_.back().word).ends_with("spec");
    for (std::size_t steps = in_template ? 2 : 1; steps-- > 0;) {
      const Yaml& holder = Above(steps);
      pod.PutMetadata(holder["metadata"]);
      pod.PutMetadata(holder["podMetadata"]);
      used_.insert({&holder["metadata"]["annotations"], &holder["podMetadata"]["annotations"],
                    &holder["podAnnotations"]});
      for (const char* key : {"labels", "podLabels"}) pod.Put(holder[key], pod.labels);
      for (const char* key : {"annotations", "podAnnotations"})
        pod.Put(holder[key], pod.annotations);
    }
    // The spec of a Job, of which a JobSet makes several.
    if (const Yaml& job = Above(2); !job["completions"].null() || !job["parallelism"].null())
      pod.pods_kept = PodsKept(job, Yaml()) * CountOr(Above(4)["replicas"], 1);
    sink_.Add(std::move(pod));
  }

  std::size_t name_;
  PodSink& sink_;
  std::vector<Step> path_;
  std::vector<std::pair<const Yaml*, std::string>> loose_;  // Annotations, and their part.
  std::set<const Yaml*> used_;
};

}  // namespace

void FindPodTemplates(const Yaml& object, PodSink& sink) {
  TemplateSearch search(object, sink);
  search.Walk(object, "");
  search.AddLooseMetadata();
}

}  // namespace guard::fleet
