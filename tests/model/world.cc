#include "tests/model/world.h"

namespace guard::testing {

using cri::ContainerState;
using cri::SandboxState;

namespace {

constexpr std::int32_t kRuleCode = 42;
constexpr std::string_view kBallast = "ba11a57";

bool Restarts(const World::Spec& spec, std::int32_t code) {
  return (spec.rule && code == kRuleCode) || spec.restart == RestartPolicy::kAlways ||
         (spec.restart == RestartPolicy::kOnFailure && code != 0);
}

}  // namespace

bool World::Pod::settled() const {
  return std::ranges::any_of(
             specs, [](const Spec& each) { return each.role == Role::kInit && each.done; }) ||
         std::ranges::all_of(
             specs, [](const Spec& each) { return each.role != Role::kMain || each.done; });
}

void World::Step() {
  if (!Blind()) saw_at_ = now_ + std::chrono::seconds(1);
  now_ += std::chrono::seconds(1);
  const std::uint32_t roll = dice_.Below(100);
  if (roll < 10 || pods_.empty()) return Create();
  Pod& pod = pods_[dice_.Below(pods_.size())];
  if (roll < 54) return Work(pod);
  if (roll < 80) return ExitAny();
  if (roll < 85) {
    pod.in_api = pod.in_api && !deletions;
  } else if (roll < 89) {
    reported_boot_ = boot_;
  } else {
    Disturb(pod);
  }
}

void World::Disturb(Pod& pod) {
  switch (dice_.Below(10)) {
    case 0:
      return Reboot();
    case 1:
      if (clock_steps) now_ -= std::chrono::minutes(1);
      return;
    case 2:
      Relist();
      if (!Blind() || starts_blind) AddForeign();
      return;
    case 3:
      return RestartKubelet();
    case 4:  // A controller gives the pod up.
      if (pod.is_static || !pod.wanted()) return;
      pod.reported = Phase::kFailed;
      pod.reported_by_other_at = now_;
      return;
    case 5:  // Another tool's sandbox comes or goes, and with it perhaps the kubelet's sight.
      if (!others_remove) return;
      if (runtime.sandboxes.erase(kBallast) > 0) return Relist();
      if (Blind() && !starts_blind) return;
      runtime.sandboxes[kBallast] = {.id = kBallast, .created_at = now_, .bytes = 400'000};
      return;
    case 6:  // The runtime loses a stopped pod's sandboxes, or the state of one of its containers.
      if (pod.worker || !others_remove) return;
      if (dice_.OneIn(2)) {
        std::erase_if(runtime.sandboxes,
                      [&](const auto& each) { return each.second.pod_uid == pod.uid; });
      } else if (const cri::Container* lost = Latest(pod, pod.specs.front());
                 lost != nullptr && !pod.in_api && !pod.is_static) {
        runtime.containers.at(lost->id).state = ContainerState::kUnknown;
      }
      return;
    default:
      return LetSandboxDie(pod);
  }
}

void World::LetSandboxDie(const Pod& pod) {
  const bool exit_unseen = std::ranges::any_of(runtime.containers, [&](const auto& entry) {
    const auto& [id, each] = entry;
    return each.labelled && each.pod_uid == pod.uid &&
           (each.state == ContainerState::kRunning || runtime.exits->at(id).finished_at > saw_at_);
  });
  if (deaths == Deaths::kAnyTime || (deaths == Deaths::kWithAnExit && exit_unseen))
    StopSandboxes(pod);
}

void World::Relist() {
  if (Blind()) return;
  has_seen_ = true;
  for (Pod& pod : pods_) {
    if (std::exchange(pod.waiting, false)) Sync(pod);
  }
}

void World::Settle() {
  reported_boot_ = boot_;
  for (Pod& pod : pods_) Work(pod);
}

ApiView World::Api() const {
  const auto pods = std::make_shared<ApiPods>();
  for (const Pod& pod : pods_) {
    if (!pod.in_api || pod.is_static) continue;
    ApiPod& listed = (*pods)[pod.uid] = {.uid = pod.uid,
                                         .name = std::string(pod.name),
                                         .pod_namespace = std::string(pod.pod_namespace),
                                         .phase = pod.reported,
                                         .phase_written_by_other_at = pod.reported_by_other_at};
    for (const Spec& spec : pod.specs) {
      using enum ContainerSpec::Role;
      if (pod.finished()) break;
      ContainerSpec& each = listed.containers.emplace_back(
          ContainerSpec{.name = std::string(spec.name), .restart = spec.restart});
      if (spec.role != Role::kMain) each.role = spec.role == Role::kInit ? kInit : kSidecar;
      if (spec.rule) each.rules = {{.in = true, .codes = {kRuleCode}}};
    }
  }
  return {
      .problem = "", .fresh = true, .node = {"node", std::to_string(reported_boot_)}, .pods = pods};
}

Machine World::ThisMachine() const { return {std::to_string(boot_), booted_at_, now_}; }

std::string World::Violation() const {
  if (runtime.killed > 0) return "something running was stopped";
  for (const std::string_view id : foreign_) {
    if (!runtime.containers.contains(id)) return "a foreign container was removed";
  }
  return violation_;
}

bool World::Blind() const {
  const auto bytes = [](const auto& items) {
    std::uint64_t total = 0;
    for (const auto& [id, item] : items) total += item.bytes;
    return total;
  };
  return std::max(bytes(runtime.containers), bytes(runtime.sandboxes)) > kLimit;
}

bool World::Runs(const Pod& pod) const {
  return std::ranges::any_of(runtime.containers, [&](const auto& each) {
    return each.second.pod_uid == pod.uid && each.second.state == ContainerState::kRunning;
  });
}

std::string_view World::NewId() { return ids_.emplace_back(dice_.Hex(12)); }

World::Pod& World::PodOf(std::string_view uid) { return *std::ranges::find(pods_, uid, &Pod::uid); }

// There are only three names, so they are reused all the time.
void World::Create() {
  using enum RestartPolicy;
  const bool is_static = dice_.OneIn(8);
  Pod& pod = pods_.emplace_back(Pod{.uid = dice_.Hex(8) + "-0000-0000-0000-000000000000",
                                    .name = is_static ? "a-node" : dice_.Of({"a", "b", "c"}),
                                    .pod_namespace = dice_.Of({"x", "y"}),
                                    .is_static = is_static,
                                    .sandbox_bytes = dice_.Of({50'000U, 400'000U})});
  const RestartPolicy restart = dice_.Of({kNever, kOnFailure, kAlways});
  if (dice_.OneIn(4)) pod.specs.push_back({"init", Role::kInit, restart});
  if (dice_.OneIn(4)) pod.specs.push_back({"sidecar", Role::kSidecar, kAlways});
  pod.specs.push_back({"main", Role::kMain, restart, dice_.OneIn(4)});
  if (dice_.OneIn(2))
    pod.specs.push_back({"second", Role::kMain, dice_.OneIn(4) ? kOnFailure : restart});
  const bool still_healthy = has_seen_ && now_ - saw_at_ < std::chrono::minutes(3);
  if (starts_blind && still_healthy && Blind()) Sync(pod);
  Work(pod);
}

void World::Exit(cri::Container& container, std::int32_t code) {
  container.state = ContainerState::kExited;
  (*runtime.exits)[container.id] = {
      .code = code, .started_at = container.created_at, .finished_at = now_};
  for (Spec& spec : PodOf(container.pod_uid).specs) {
    if (spec.name != container.name) continue;
    const bool prepared = spec.role == Role::kInit && code == 0;
    if (prepared) spec.done_in = container.sandbox_id;
    if (!prepared && !Restarts(spec, code)) spec.done = true;
  }
}

void World::ExitAny() {
  for (auto& [id, container] : runtime.containers) {
    if (container.state == ContainerState::kRunning && dice_.OneIn(3))
      return Exit(container, dice_.Of({0, 0, 1, kRuleCode}));
  }
}

void World::StopSandboxes(const Pod& pod) {
  constexpr std::int32_t kKilled = 137;
  for (auto& [id, sandbox] : runtime.sandboxes) {
    if (sandbox.pod_uid == pod.uid) sandbox.state = SandboxState::kNotReady;
  }
  for (auto& [id, container] : runtime.containers) {
    if (container.pod_uid == pod.uid && container.state == ContainerState::kRunning)
      Exit(container, kKilled);
  }
}

void World::Reboot() {
  ++boot_;
  booted_at_ = now_;
  for (const Pod& pod : pods_) StopSandboxes(pod);
  RestartKubelet();
}

// The new kubelet knows only what the API and the runtime tell it.
void World::RestartKubelet() {
  has_seen_ = false;
  for (Pod& pod : pods_) {
    pod.waiting = pod.ended = false;
    pod.worker = true;
    if (Blind()) Work(pod);
  }
}

void World::AddForeign() {
  if (runtime.sandboxes.empty() || !runtime.sandboxes.begin()->second.labelled) return;
  const cri::Sandbox& host = runtime.sandboxes.begin()->second;
  const std::string_view id = foreign_.emplace_back(NewId());
  runtime.containers[id] = {.id = id,
                            .sandbox_id = host.id,
                            .name = "guest",
                            .pod_uid = host.pod_uid,
                            .bytes = 10'000,
                            .created_at = now_,
                            .state = ContainerState::kExited};
}

void World::Work(Pod& pod) {
  Relist();
  if (pod.ended && !pod.is_static && !pod.finished()) pod.reported = Phase::kSucceeded;
  if (!pod.worker) return;
  if (Blind()) {
    // A kubelet that has a status of its own for the pod writes that over anyone else's.
    if (has_seen_ && pod.waiting && pod.reported_by_other_at && dice_.OneIn(2)) {
      pod.reported = pod.started ? Phase::kRunning : Phase::kPending;
      pod.reported_by_other_at.reset();
    }
    const bool up = std::ranges::any_of(runtime.sandboxes, [&](const auto& each) {
      return each.second.pod_uid == pod.uid && each.second.state == SandboxState::kReady;
    });
    pod.waiting = pod.waiting || (pod.wanted() && up);
  } else if (pod.wanted()) {
    Sync(pod);
  } else {
    StopSandboxes(pod);
    pod.worker = false;
  }
}

const cri::Container* World::Latest(const Pod& pod, const Spec& spec) const {
  const cri::Container* latest = nullptr;
  for (const auto& [id, container] : runtime.containers) {
    if (container.pod_uid != pod.uid || container.name != spec.name) continue;
    if (latest == nullptr || container.attempt > latest->attempt) latest = &container;
  }
  return latest;
}

bool World::Due(const Spec& spec, const cri::Container* latest) const {
  if (latest == nullptr) return true;
  if (latest->state != ContainerState::kExited) return false;
  const std::int32_t code = runtime.exits->at(latest->id).code;
  return Restarts(spec, code) || (spec.role == Role::kInit && code == 0);
}

const cri::Sandbox& World::ReadySandbox(const Pod& pod) {
  std::uint32_t attempt = 0;
  for (const auto& [id, sandbox] : runtime.sandboxes) {
    if (sandbox.pod_uid != pod.uid) continue;
    if (sandbox.state == SandboxState::kReady) return sandbox;
    attempt = std::max(attempt, sandbox.attempt + 1);
  }
  const std::string_view id = NewId();
  return runtime.sandboxes[id] = {.id = id,
                                  .pod_uid = pod.uid,
                                  .pod_name = pod.name,
                                  .pod_namespace = pod.pod_namespace,
                                  .created_at = now_,
                                  .attempt = attempt,
                                  .bytes = pod.sandbox_bytes,
                                  .labelled = true,
                                  .from_api = !pod.is_static};
}

void World::Sync(Pod& pod) {
  // A record that was killed behind the kubelet's back has no exit code, and is a violation
  // already.
  if (runtime.killed > 0) return;
  const auto over = [&](const Spec& spec) {
    const cri::Container* latest = Latest(pod, spec);
    return !Due(spec, latest) && latest->state == ContainerState::kExited;
  };
  if (std::ranges::all_of(
          pod.specs, [&](const Spec& each) { return each.role != Role::kMain || over(each); }) ||
      (pod.specs.front().role == Role::kInit && over(pod.specs.front()))) {
    StopSandboxes(pod);
    pod.worker = false;
    pod.ended = true;
    return;
  }
  const cri::Sandbox& sandbox = ReadySandbox(pod);
  // Its image is still being pulled.
  if (!pod.started && dice_.OneIn(4)) return;
  for (Spec& spec : pod.specs) {
    const cri::Container* latest = Latest(pod, spec);
    const bool prepared =
        spec.role == Role::kInit && latest != nullptr && latest->sandbox_id == sandbox.id &&
        latest->state == ContainerState::kExited && runtime.exits->at(latest->id).code == 0;
    if (prepared) continue;
    if (Due(spec, latest)) Start(pod, spec, sandbox, latest);
    if (spec.role == Role::kInit) return;
  }
}

void World::Start(Pod& pod, Spec& spec, const cri::Sandbox& sandbox, const cri::Container* latest) {
  if ((spec.done || spec.done_in == sandbox.id) && !pod.evicted)
    violation_ = "a container ran twice";
  pod.started = true;
  // The API may hear of that late.
  if (pod.reported == Phase::kPending && dice_.OneIn(2)) pod.reported = Phase::kRunning;
  const std::string_view id = NewId();
  runtime.containers[id] = {.id = id,
                            .sandbox_id = sandbox.id,
                            .name = spec.name,
                            .pod_uid = pod.uid,
                            .pod_name = pod.name,
                            .pod_namespace = pod.pod_namespace,
                            .bytes = 100'000,
                            .created_at = now_,
                            .attempt = latest == nullptr ? 0 : latest->attempt + 1,
                            .state = ContainerState::kRunning,
                            .labelled = true};
}

}  // namespace guard::testing
