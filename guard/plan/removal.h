// What goes, and what would not go, in values that outlive the lists that they came from.
#pragma once

#include "guard/plan/plan.h"

namespace guard {

enum class Kind : std::uint8_t { kContainer, kSandbox, kPod };
std::string_view Name(Kind kind);

// What made a dead item's removal necessary.
enum class Occasion : std::uint8_t { kPressure, kBudget, kAll };

struct Removal {
  Kind kind = Kind::kContainer;
  std::string id;
  std::string pod_namespace;
  std::string pod;
  std::string container;
  Reason reason = Reason::kLive;
  std::uint64_t bytes = 0;
  std::string pod_uid;
  base::Time created_at;
  // Known once a container's status has been read, or from the API. Until then, the epoch.
  base::Time started_at;
  base::Time finished_at;
  std::optional<std::int32_t> exit_code;
  std::string log_path;
  bool counted = false;  // The runtime has said before that it removed this.
  bool spared = false;   // It would have been kept, had its list not been critical.
  Occasion occasion = Occasion::kPressure;
  bool of_failed_pod = false;

  void Learn(const cri::Exit& exit) {
    started_at = exit.started_at;
    finished_at = exit.finished_at;
    exit_code = exit.code;
  }
};

template <typename Item>
Removal RemovalOf(const Item& item, Reason reason) {
  Removal removal{Kind::kSandbox,
                  std::string(item.id),
                  std::string(item.pod_namespace),
                  std::string(item.pod_name),
                  "",
                  reason,
                  item.bytes,
                  std::string(item.pod_uid),
                  item.created_at};
  if constexpr (std::is_same_v<Item, cri::Container>) {
    removal.kind = Kind::kContainer;
    removal.container = item.name;
  }
  return removal;
}

Removal EvictionOf(const Plan& plan, Index pod);
Removal DeletionOf(const ApiPod& pod);

// Every item that the plan would remove, in order.
std::vector<Removal> PlannedRemovals(const Plan& plan);

inline constexpr std::string_view kCancelled =
    "cri-guard was stopped before the runtime answered, so the item may still be removed";

// Such a sandbox is tried again at once, after all others.
inline constexpr std::string_view kGivenUp =
    "the sandbox's teardown was slow, so others went first";

struct Failure {
  std::string_view operation;  // A value of the `operation` label.
  std::string message;
  std::string id;     // Of the item or pod, if it concerns one.
  std::string cause;  // The part of the message that the other side gave.
};

// "cannot OPERATION container ID of NAMESPACE/POD: WHY"
Failure FailureOf(std::string_view operation, const Removal& item, std::string_view why);

}  // namespace guard
