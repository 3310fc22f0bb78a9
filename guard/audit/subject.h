// One controller manager's configuration, whatever form it was written in.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "guard/audit/words.h"

namespace guard::audit {

inline constexpr std::string_view kThresholdFlag = "terminated-pod-gc-threshold";
inline constexpr std::int64_t kUpstreamDefault = 12'500;

// The default applies only to a whole configuration: a fragment may leave the threshold to others.
enum class Scope : std::uint8_t { kFragment, kConfiguration, kCommandLine };

// "flag: value", "- {name: flag, value: value}", "- flag=value", or any of them at any depth.
enum class Spelling : std::uint8_t { kMap, kPairs, kFlags, kAny };

struct Form {
  std::string_view name;
  std::string_view marks;   // Expressions, each for some "key=value" or "key.key=value" of it.
  std::string_view places;  // Paths of expressions for keys. A later one overrides an earlier one.
  std::string remedy;       // A format, in which {0} is the value and {1} the file.
  Spelling spelling = Spelling::kMap;
  Scope scope = Scope::kConfiguration;
  bool patch = false;  // It applies on top of a configuration of the same name.
  std::optional<std::int64_t> preset = kUpstreamDefault;
  std::string_view caveat;  // About the preset.
};

const Form& FormNamed(std::string_view name);
const Form* FormOf(const base::Yaml& document);  // Null for no known form.
inline Form PatchForm(std::string_view name, Spelling spelling = Spelling::kAny) {
  return {name, "", "", FormNamed("other").remedy, spelling, Scope::kFragment, true};
}

// kReplace takes back the earlier arguments of its list, and kDrop every earlier threshold.
enum class Setting : char { kThreshold, kControllers, kEnabled, kDisabled, kReplace, kDrop };

struct Argument {
  Setting setting;
  Word value;
  int name_line = 0;
};

absl::Status CannotTell(std::string_view source, int line, std::string_view why);

struct Subject {
  Form form;
  std::string source;
  int line = 0;
  absl::Status obstacle;  // kInvalidArgument if it is wrong, kFailedPrecondition if we cannot tell.
  bool optional = false;  // If we cannot tell, that is a note and not an error.
  bool names_files = false;  // As talhelper's "@./patch.yaml" does.
  int unread_line = 0;       // This holds the flag, but is not part of the command line.
  std::string config;        // The file that the command line of k3s or RKE2 names.
  const base::Yaml* container = nullptr;  // If it is a pod that no operator manages; as Word::node.
  std::vector<Argument> arguments;

  void Add(Argument argument);
  void Replace(std::string_view list) { Add({Setting::kReplace, {.list = std::string(list)}}); }
  void Apply(const Subject& later);
  void Refuse(const Word& at, std::string_view why);
  void Doubt(int at, std::string_view why) { obstacle.Update(CannotTell(source, at, why)); }
  void NeedKnown(const Word& word);
  [[nodiscard]] std::ptrdiff_t Count(Setting setting) const {
    return std::ranges::count(arguments, setting, &Argument::setting);
  }
  [[nodiscard]] bool Has(Setting setting) const { return Count(setting) > 0; }
  [[nodiscard]] bool rancher() const { return form.name == "k3s" || form.name == "rke2"; }
  // A patch for the pod also applies to the pod that kubeadm generates.
  [[nodiscard]] std::string_view family() const {
    return Is(form.name, "kubeadm|pod-json") ? "static-pod" : form.name;
  }
  [[nodiscard]] bool whole() const { return form.scope != Scope::kFragment; }
  [[nodiscard]] bool silent() const;  // A fragment that says nothing on the collector.
};
using Subjects = std::vector<Subject>;

// Applies each patch to the one configuration that it fits, or else to the first such patch.
void MergePatches(Subjects& subjects);

// A configuration has no verdict while a fragment that may belong to it changes the threshold.
void WithholdPatched(Subjects& subjects);

}  // namespace guard::audit
