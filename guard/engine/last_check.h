// The last check, before a removal and in an eviction: does the runtime still show what the plan
// rests on? Every answer comes from a call that began after the question was asked.
#pragma once

#include <optional>

#include "cri/runtime.h"
#include "guard/rules/analysis.h"

namespace guard {

// Each answer is an error if the runtime could not tell. May be used from several threads.
class LastCheck {
 public:
  LastCheck(cri::Runtime& runtime, const Analysis& node) : runtime_(runtime), node_(node) {}

  // The container's status if it may go; nothing if it has changed, or has gone already.
  absl::StatusOr<std::optional<cri::Found<cri::Container>>> Container(Index container);
  // For the newer container that supersedes one.
  absl::StatusOr<bool> StillExited(Index container);
  // For a run that must go before a newer one.
  absl::StatusOr<bool> HasGone(Index container);

  // Whether the sandbox itself may still go.
  absl::StatusOr<bool> Sandbox(Index sandbox);

  // Which containers a sandbox may take with it.
  enum class Allowed : std::uint8_t {
    kNothing,
    kJudged,   // Those that the plan saw in it, in the state that it saw.
    kThePods,  // Any that the kubelet made for the sandbox's pod.
  };
  enum class Contents : std::uint8_t {
    kAllowed,
    kOthers,
    kTooMany,  // The runtime cannot list them in one reply, so they may be anything.
  };
  absl::StatusOr<Contents> ContentsOf(Index sandbox, Allowed allowed);
  absl::StatusOr<bool> Empty(Index sandbox);

 private:
  absl::StatusOr<bool> StillStopped(Index pod);

  cri::Runtime& runtime_;
  const Analysis& node_;
};

}  // namespace guard
