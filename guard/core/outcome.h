// What a cycle did, in values that outlive the lists that they came from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "guard/core/plan.h"

namespace guard {

enum class Kind : std::uint8_t { kContainer, kSandbox, kPod };
std::string_view Name(Kind kind);

// The reasons for which a pod goes. An evicted pod's items have its reason too.
inline constexpr std::string_view kTerminated = "terminated";
inline constexpr std::string_view kEvicted = "evicted";

struct Removal {
  Kind kind = Kind::kContainer;
  std::string id;
  std::string pod_namespace;
  std::string pod;
  std::string container;
  std::string_view reason;
  std::uint64_t bytes = 0;
  // Known once a container's status has been read.
  std::optional<std::int32_t> exit_code;
  std::string log_path;
};

Removal RemovalOf(const cri::Container& container, std::string_view reason);
Removal RemovalOf(const cri::Sandbox& sandbox, std::string_view reason);

Removal EvictionOf(const Plan& plan, Index pod);
Removal DeletionOf(const ApiPod& pod);

// Every item that the plan would remove, in order.
std::vector<Removal> PlannedRemovals(const Observation& observation, const Plan& plan);

struct Failure {
  std::string_view operation;  // A value of the `operation` label.
  std::string message;
};

// "cannot OPERATION container ID of NAMESPACE/POD: WHY"
Failure FailureOf(std::string_view operation, const Removal& item, std::string_view why);

struct TerminatedCount {
  std::uint64_t count = 0;
  std::uint64_t threshold = 0;
};

struct CycleResult {
  bool dry_run = false;
  PerList<Measure> before;
  PerList<Measure> after;  // In a dry run, the forecast.
  bool after_measured = true;
  Marks marks;
  std::vector<Removal> removed;
  std::vector<Failure> failures;
  // What the last plan had to keep for want of evidence, and why; empty if nothing.
  std::string held_back;
  bool only_unconfirmed = false;  // As in the plan.
  std::optional<TerminatedCount> terminated;

  [[nodiscard]] Level level() const { return LevelOf(SizesOf(after), marks); }
};

// Adds a later cycle, as if the two were one.
void Extend(CycleResult& result, CycleResult later);

// "held back 12 items (3.0 MiB) of stopped pods ...", or empty.
std::string HeldBack(const Observation& observation, const Plan& plan);

}  // namespace guard
