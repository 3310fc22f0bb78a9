#include "guard/explain/workload.h"

#include "base/text.h"

namespace guard {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool Only(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

// A short number is not: it may as well tell two teams apart.
bool LooksGenerated(std::string_view word, bool first, bool last) {
  constexpr std::size_t kSuffixLength = 5;
  // Airflow and GitLab's runner end a name with this many random letters and digits.
  constexpr std::size_t kRandomTail = 8;
  // Kubernetes leaves out vowels, so that a random suffix spells no word.
  if (word.size() >= kSuffixLength && Only(word, "bcdfghjklmnpqrstvwxz0123456789")) return true;
  const std::size_t digit = word.find_first_of(kDigits);
  if (digit == std::string_view::npos) return false;
  if (word.size() >= 4 && Only(word, "0123456789abcdef")) return true;
  // People put digits at the end of a word, as in "postgres14".
  return !first && word.size() >= kRandomTail &&
         (!Only(word.substr(digit), kDigits) || (last && word.size() == kRandomTail));
}

Owner BuiltInOwner(Owner controller, std::string_view template_hash) {
  // A CronJob ends a Job's name with the time in minutes. These span 2017 to 2065, and no date
  // such as 20261227 lies between them.
  constexpr std::int64_t kEarliest = 25'000'000;
  constexpr std::int64_t kLatest = 50'000'000;
  const std::size_t dash = controller.name.rfind('-');
  if (dash == std::string::npos || dash == 0) return controller;
  const std::string_view suffix = std::string_view(controller.name).substr(dash + 1);
  if (controller.kind == "ReplicaSet" && suffix == template_hash)
    return {"Deployment", controller.name.substr(0, dash), controller.only_replaces};
  if (controller.kind != "Job" || !Only(suffix, kDigits)) return controller;
  const std::int64_t minutes = base::ParseInteger(suffix).value_or(0);
  if (minutes < kEarliest || minutes > kLatest) return controller;
  return {"CronJob", controller.name.substr(0, dash)};
}

}  // namespace

Owner TopOwner(Owner controller, std::string_view template_hash,
               const cri::LabelledWorkload<std::string>& labelled) {
  // Such a label on a pod that is only ever replaced is no sign of a run.
  if (!labelled.name.empty() && !controller.only_replaces && controller.kind != "StatefulSet")
    return {std::string(labelled.kind()), labelled.name};
  return BuiltInOwner(std::move(controller), template_hash);
}

bool StandsAlone(std::string_view kind) {
  return kind == "CronJob" || kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet";
}

bool HasLastingName(std::string_view kind) {
  constexpr auto kLasting = std::to_array<std::string_view>(
      {"Task", "CronWorkflow", "WorkflowTemplate", "ScheduledSparkApplication", "AirflowDAG",
       "GitLabProject", "AutoscalingRunnerSet", "ScaledJob"});
  return StandsAlone(kind) || std::ranges::find(kLasting, kind) != kLasting.end();
}

std::string_view StablePart(std::string_view name) {
  std::size_t begin = 0;
  std::size_t end = 0;
  for (std::size_t at = 0, stop = 0; at < name.size(); at = stop + 1) {
    stop = std::min(name.find('-', at), name.size());
    const std::string_view word = name.substr(at, stop - at);
    if (LooksGenerated(word, at == 0, stop == name.size())) {
      if (end > begin) break;
      begin = end = std::min(stop + 1, name.size());
    } else if (at == 0 || !Only(word, kDigits)) {
      end = stop;
    }
  }
  return name.substr(begin, end - begin);
}

std::string NamePattern(std::string_view name, std::string_view part) {
  if (part.empty()) return "*";
  const std::string before = part.begin() == name.begin() ? "" : "*-";
  if (part.end() == name.end()) return before + std::string(part) + (before.empty() ? "-*" : "");
  return before + std::string(part) + (*part.end() == '-' ? "-*" : "*");
}

}  // namespace guard
