#include "guard/daemon/loop.h"

#include <malloc.h>

#include "guard/host/discovery.h"
#include "guard/host/machine.h"
#include "guard/kube/pod_watch.h"

namespace guard {

Loop::Loop(Settings settings, std::shared_ptr<kube::Client> api, Shared& shared, State& state,
           Shutdown shutdown)
    : settings_(std::move(settings)),
      shared_(shared),
      state_(state),
      shutdown_(std::move(shutdown)),
      api_(std::move(api)),
      publisher_(settings_, shared.metrics, shared.status, api_, shutdown_.cancel.get_token()) {
  if (!api_) return;
  pods_ = std::make_shared<kube::WatchedPods>(
      api_, ThisMachine().boot_id, shutdown_.cancel.get_token(),
      [this] { shared_.metrics.CountError("api"); }, shared_.api_quiet_until);
}

absl::StatusOr<std::string> Loop::Run() {
  for (base::Moment due = clock_.Now();
       clock_.Sleep(due - clock_.Now(), shutdown_.stop.get_token());) {
    Beat();
    const base::Moment began = clock_.Now();
    absl::StatusOr<CycleSummary> result = RunCycle();
    if (absl::IsAlreadyExists(result.status())) return result.status();
    if (!shutdown_.stop.stop_requested()) {
      if (state_.carryover.recovery.restarts == 0) shared_.recovery_stamp.Ended();
      Beat(settings_.interval);
      due = Conclude(result);
    }
    if (result.ok()) publisher_.Summarise(*result, clock_.Now() - began);
    result = CycleSummary();
    // A flood's replies are freed by now, but the allocator would keep their pages.
    malloc_trim(0);
  }
  publisher_.Stop();
  return publisher_.conditioned_node();
}

// Promises the next sign of life after `wait` and a few calls, each of which has a deadline.
void Loop::Beat(base::Duration wait) {
  // A consistent list is one call for each page.
  if (state_.list_wanted) wait += std::chrono::minutes(10);
  shared_.health.Beat(wait + std::chrono::seconds(10) + 6 * settings_.timeout);
}

Listeners Loop::Listen() {
  return {.on_removed = std::bind_front(&Publisher::Removed, &publisher_),
          .on_failure = std::bind_front(&Publisher::Failed, &publisher_),
          .on_progress = [this](std::size_t, std::size_t) { Beat(); },
          .on_stopping =
              [this](const Removal& container) {
                Beat(std::chrono::minutes(1));
                output::LogStopping(container);
              },
          .on_restarting =
              [this] {
                Beat(std::chrono::minutes(3));
                shared_.recovery_stamp.Began();
                output::LogRestarting();
              },
          .on_restarted = std::bind_front(&Publisher::Restarted, &publisher_),
          .on_status_written =
              [this](const PodResult& result) {
                Beat();
                publisher_.StatusWritten(result);
              }};
}

absl::StatusOr<CycleSummary> Loop::RunCycle() {
  // Until a runtime has answered, one may turn up at any of the usual paths. After that, only a
  // socket that somebody names takes the place of one that we guessed.
  if (!session_ || state_.socket.empty() || IsGuess(socket_)) {
    ASSIGN_OR_RETURN(const Chosen socket, DiscoverSocket(settings_, state_.socket));
    if (socket.value != state_.socket) state_ = {.next_recovery = state_.next_recovery};
    if (std::exchange(socket_, socket).value != socket.value) {
      if (settings_.runtime_endpoint.empty()) {
        base::Log(base::Severity::kInfo, "found the runtime",
                  {{"socket", socket.value}, {"from", socket.source}});
      }
      session_.emplace(settings_, socket, api_, pods_, Listen(), shutdown_, [this] { Beat(); });
    }
  }
  RETURN_IF_ERROR(shared_.claim.Renew(socket_.value));
  session_->cycle().watcher = [this, first = true, start = clock_.Now()](
                                  const Observation& observation, const Plan& plan) mutable {
    if (shutdown_.stop.stop_requested()) return;
    Beat();
    shared_.health.SetReady(true);
    if (first) shared_.metrics.Planned(observation, plan);
    publisher_.Saw(observation, plan, state_.carryover);
    const bool prolonged = !std::exchange(first, false) && clock_.Now() - start >= kPlanLife;
    if (prolonged && !plan.steps.empty()) publisher_.CycleGoesOn(observation, plan);
  };
  absl::StatusOr<CycleSummary> result = session_->cycle().Run(state_);
  if (result.ok()) state_.socket = socket_.value;
  return result;
}

base::Moment Loop::Conclude(absl::StatusOr<CycleSummary>& result) {
  if (!result.ok() || !result->after_measured) {
    shared_.health.SetReady(false);
    publisher_.RuntimeUnreadable(
        result.ok() ? result->failures.back().message : base::Message(result.status()),
        pods_->Current());
    return clock_.Now() + settings_.interval;
  }
  publisher_.CycleEnded(*result);
  const base::Moment due =
      clock_.Now() + NextInterval(state_.trend, result->marks.limit, settings_.interval);
  result->Add(session_->cycle().DeleteTerminatedPods(state_, due));
  return due;
}

}  // namespace guard
