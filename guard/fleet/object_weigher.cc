#include "guard/fleet/object_weigher.h"

#include "guard/explain/causes.h"
#include "guard/fleet/pod_makers.h"

namespace guard::fleet {
namespace {

// Runs that share a pipeline multiply its pods. This keeps the work within seconds.
constexpr std::uint64_t kMostWork = std::uint64_t{512} << 20;
constexpr std::uint64_t kLeastWork = 2048;
constexpr int kDeepestEmbedding = 8;
constexpr std::string_view kAny = "*";

std::string NameOf(const Yaml& object) {
  const Yaml& metadata = object["metadata"];
  return std::string(
      metadata[metadata["name"].null() ? "generateName" : "name"].text().substr(0, kLongestName));
}

}  // namespace

void ObjectWeigher::Add(FileObject object) {
  const std::string_view group = GroupOf(*object.object);
  if (!group.ends_with("tekton.dev") && group != "argoproj.io") return Weigh(object);
  const std::string in_namespace((*object.object)["metadata"]["namespace"].text());
  for (const std::string& scope : {in_namespace, std::string(kAny)}) {
    for (const std::string& file : {object.file, std::string(kAny)})
      definitions_[{object.kind, NameOf(*object.object), scope, file}] = object.object.get();
  }
  waiting_.push_back(std::move(object));
}

absl::Status ObjectWeigher::Finish() {
  for (const FileObject& each : waiting_) Weigh(each);
  if (work_ <= kMostWork) return absl::OkStatus();
  return base::Invalid(
      "the pods of this input are too many, or weigh over {} MiB together. Weigh fewer files at a "
      "time.",
      kMostWork >> 20);
}

void ObjectWeigher::Weigh(const FileObject& object) {
  const std::size_t before = result_.workloads.size() + result_.skipped.size();
  subject_ = {.outer = &object, .source = fmt::format("{}:{}", object.file, object.object->line)};
  Search(*object.object, object.kind);
  if (result_.workloads.size() + result_.skipped.size() > before) return;
  Skipped* last = result_.skipped.empty() ? nullptr : &result_.skipped.back();
  if (last == nullptr || last->why != Skipped::Why::kNoPods || last->kind != object.kind ||
      !last->name.empty() || !subject_.name.empty())
    return Skip(Skipped::Why::kNoPods, "");
  ++last->count;
}

void ObjectWeigher::Search(const Yaml& object, const std::string& kind) {
  subject_.kind = kind;
  if (std::string name = NameOf(object); !name.empty()) subject_.name = std::move(name);
  if (const Yaml& own = object["metadata"]["namespace"]; own.scalar())
    subject_.pod_namespace = own.text();
  const std::size_t before = result_.workloads.size();
  const absl::StatusOr<bool> built_in = FindBuiltInPods(object, kind, *this);
  if (!built_in.ok()) {
    return Skip(subject_.depth == 0 ? Skipped::Why::kUnreadable : Skipped::Why::kNotWeighed,
                base::Message(built_in.status()));
  }
  if (*built_in) return;
  switch (const PodSource source = PodSourceOf(GroupOf(object), kind)) {
    case PodSource::kTekton:
      return FindTektonPods(object, kind, *this);
    case PodSource::kArgo:
      return FindArgoPods(object, kind, *this);
    case PodSource::kOwnSyntax:
      return Lacks("Its operator makes pods from fields of its own.");
    case PodSource::kMisspelt:
      return Skip(Skipped::Why::kUnreadable,
                  fmt::format("there is no kind '{}'; check its letters and their case", kind));
    case PodSource::kNoPods:
      return;
    case PodSource::kTemplates:
    case PodSource::kUnknown:
      FindPodTemplates(object, *this);
      if (source == PodSource::kTemplates && result_.workloads.size() == before)
        Lacks("It has no pod template with containers.");
  }
}

void ObjectWeigher::Skip(Skipped::Why why, std::string detail) {
  result_.skipped.push_back(
      {why, subject_.source, subject_.kind, subject_.name, std::move(detail)});
}

void ObjectWeigher::Add(PodDraft pod) {
  PodShape& shape = pod.shape;
  shape.pod_namespace = subject_.pod_namespace.empty() ? std::string_view("default").size()
                                                       : subject_.pod_namespace.size();
  for (const auto& [key, bytes] : pod.labels) shape.AddEntry(true, key, bytes);
  const auto copy = pod.annotations.extract(kLastApplied);
  for (const auto& [key, bytes] : pod.annotations) shape.AddEntry(false, key, bytes);
  const cri::HeavyEntry own{shape.heaviest_key, shape.heaviest_bytes, shape.heaviest_is_label};
  std::string own_field = FieldName(own, ListKind::kSandboxes);
  if (copy) shape.AddEntry(false, copy.key(), copy.mapped());
  const Weight weight = WeighPod(shape, options_.runtime);
  work_ += Total(weight.bytes);
  if (pod.not_text != nullptr) {
    const std::string why = fmt::format(
        "a label or an annotation on line {} is not text. If this is a template, render it first.",
        pod.not_text->line);
    return subject_.lacks.insert(why).second ? Skip(Skipped::Why::kUnreadable, why) : void();
  }
  const ListKind heavier = Fuller(weight.bytes);
  Workload workload{.source = subject_.source,
                    .kind = subject_.kind,
                    .pod_namespace = subject_.pod_namespace,
                    .name = subject_.name,
                    .part = std::move(pod.part),
                    .bytes = weight.bytes,
                    .field = FieldName(weight.heaviest[heavier], heavier),
                    .field_bytes = weight.heaviest[heavier].bytes,
                    .own_field = std::move(own_field),
                    .applied = pod.applied,
                    .partial = pod.partial,
                    .pods_kept = pod.pods_kept};
  if (!pod.partial || TooHeavy(workload, options_))
    result_.workloads.push_back(std::move(workload));
}

void ObjectWeigher::Lacks(std::string why) {
  if (subject_.lacks.insert(why).second) Skip(Skipped::Why::kNotWeighed, std::move(why));
}

void ObjectWeigher::Embeds(const Yaml& object) {
  if (subject_.depth >= kDeepestEmbedding) return Lacks("It embeds objects too deeply.");
  Subject outer = std::exchange(
      subject_, {subject_.outer, fmt::format("{}:{}", subject_.outer->file, object.line), "",
                 subject_.pod_namespace, subject_.name, subject_.depth + 1});
  Search(object, std::string(object["kind"].text()));
  subject_ = std::move(outer);
}

bool ObjectWeigher::Proceed() {
  work_ += kLeastWork;
  return work_ <= kMostWork;
}

const Yaml* ObjectWeigher::Find(std::string_view kind, std::string_view name) const {
  // An object without a namespace may be applied to any.
  const std::string& own = subject_.pod_namespace;
  for (const std::string& scope : {own, std::string(own.empty() ? kAny : "")}) {
    for (const std::string& file : {subject_.outer->file, std::string(kAny)}) {
      const auto found = definitions_.find({std::string(kind), std::string(name), scope, file});
      if (found != definitions_.end()) return found->second;
    }
  }
  return nullptr;
}

// A controller creates what is embedded.
bool ObjectWeigher::client_side_apply() const {
  return options_.client_side_apply && subject_.depth == 0;
}

}  // namespace guard::fleet
