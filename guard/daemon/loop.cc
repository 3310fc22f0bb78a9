#include "guard/daemon/loop.h"

#include <malloc.h>

#include "base/threads.h"
#include "cri/endpoint.h"
#include "guard/kube/pod_watch.h"

namespace guard {

Loop::Loop(Settings settings, std::shared_ptr<kube::Client> api, DaemonState& state,
           std::stop_source stop)
    : settings_(std::move(settings)),
      state_(state),
      stop_(std::move(stop)),
      api_(std::move(api)),
      narrator_(settings_, state.metrics, api_, stop_.get_token()) {
  if (api_) {
    pods_ = std::make_unique<kube::WatchedPods>(api_, ThisMachine().boot_id, stop_.get_token(),
                                                [this] { state_.metrics.CountError("api"); });
  } else {
    pods_ = std::make_unique<NoPodSource>();
  }
}

absl::StatusOr<std::string> Loop::Run() {
  auto measured_at = base::Steady::now();
  auto due = measured_at;
  while (base::Sleep(due - base::Steady::now(), stop_.get_token())) {
    Beat();
    const base::Duration elapsed = base::Steady::now() - measured_at;
    absl::StatusOr<CycleResult> result = RunCycle();
    if (absl::IsAlreadyExists(result.status())) return result.status();
    if (stop_.stop_requested()) break;
    measured_at = base::Steady::now();
    due = Conclude(std::move(result), elapsed);
    // A flood's replies are freed by now, but the allocator would keep their pages.
    malloc_trim(0);
  }
  return narrator_.conditioned_node();
}

// Every call has a deadline, so only a fault of our own can keep the loop away for this long.
void Loop::Beat() {
  state_.health.Beat(settings_.interval + std::chrono::minutes(5) + 30 * settings_.timeout);
}

absl::Status Loop::Connect() {
  // A runtime that was down at the start may turn up at any of the well-known sockets.
  if (!runtime_up_) {
    ASSIGN_OR_RETURN(const std::string socket, cri::DiscoverSocket(settings_.runtime_endpoint));
    if (std::exchange(socket_, socket) != socket) {
      station_.emplace(settings_, socket, *pods_, stop_.get_token());
      if (!settings_.dry_run) {
        armoury_.emplace(*station_, api_,
                         Journal::Listeners{std::bind_front(&Narrator::Removed, &narrator_),
                                            std::bind_front(&Narrator::Failed, &narrator_),
                                            [this](std::size_t, std::size_t) { Beat(); }},
                         stop_.get_token());
      }
      cycle_.emplace(station_->observer, armoury_ ? armoury_->means() : nullptr, settings_.policy);
    }
  }
  return state_.claim.Renew(socket_);
}

absl::StatusOr<CycleResult> Loop::RunCycle() {
  RETURN_IF_ERROR(Connect());
  bool first = true;
  const auto start = base::Steady::now();
  return cycle_->Run([&](const Observation& observation, const Plan& plan) {
    if (stop_.stop_requested()) return;
    Beat();
    state_.health.SetReady(true);
    if (first) state_.metrics.Planned(observation, plan);
    narrator_.Saw(observation, plan);
    const bool prolonged = !std::exchange(first, false) && base::Steady::now() - start >= kPlanLife;
    if (prolonged && !plan.steps.empty()) narrator_.CycleGoesOn(observation, plan);
  });
}

base::Steady::time_point Loop::Conclude(absl::StatusOr<CycleResult> result,
                                        base::Duration elapsed) {
  runtime_up_ = result.ok() && result->after_measured;
  if (!runtime_up_) {
    trend_ = {};
    state_.health.SetReady(false);
    narrator_.RuntimeUnreadable(
        result.ok() ? result->failures.back().message : base::Message(result.status()),
        pods_->Current());
    return base::Steady::now() + settings_.interval;
  }
  narrator_.CycleEnded(*result);
  // A dry run's forecast did not come true.
  trend_ = Advance(trend_, SizesOf(result->before),
                   SizesOf(result->dry_run ? result->before : result->after), elapsed);
  const auto due =
      base::Steady::now() + NextInterval(trend_, result->marks.limit, settings_.interval);
  result->removed.clear();
  cycle_->Collect(due, *result);
  narrator_.PodsDeleted(result->removed.size());
  return due;
}

}  // namespace guard
