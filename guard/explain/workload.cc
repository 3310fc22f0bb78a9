#include "guard/explain/workload.h"

#include "base/text.h"

namespace guard {
namespace {

bool Only(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

bool LooksGenerated(std::string_view part) {
  constexpr std::string_view kDigits = "0123456789";
  constexpr std::size_t kSuffixLength = 5;
  // Kubernetes leaves out vowels, so that a random suffix spells no word.
  return Only(part, kDigits) ||
         (part.size() >= kSuffixLength && Only(part, "bcdfghjklmnpqrstvwxz2456789")) ||
         (part.size() >= 4 && Only(part, "0123456789abcdef") &&
          part.find_first_of(kDigits) != std::string_view::npos);
}

}  // namespace

Owner TopOwner(Owner controller, std::string_view template_hash) {
  // A CronJob ends a Job's name with the time in minutes. These span 2017 to 2065, and no date
  // such as 20261227 lies between them.
  constexpr std::int64_t kEarliest = 25'000'000;
  constexpr std::int64_t kLatest = 50'000'000;
  const std::size_t dash = controller.name.rfind('-');
  if (dash == std::string::npos || dash == 0) return controller;
  const std::string_view suffix = std::string_view(controller.name).substr(dash + 1);
  if (controller.kind == "ReplicaSet" && suffix == template_hash)
    return {"Deployment", controller.name.substr(0, dash), controller.only_replaces};
  if (controller.kind != "Job" || !Only(suffix, "0123456789")) return controller;
  const std::int64_t minutes = base::ParseInteger(suffix).value_or(0);
  if (minutes < kEarliest || minutes > kLatest) return controller;
  return {"CronJob", controller.name.substr(0, dash)};
}

std::string_view NamePrefix(std::string_view name) {
  for (std::size_t dash = name.rfind('-');
       dash != std::string_view::npos && dash > 0 && LooksGenerated(name.substr(dash + 1));
       dash = name.rfind('-')) {
    name = name.substr(0, dash);
  }
  return name;
}

}  // namespace guard
