#include "guard/daemon/loop.h"

#include <malloc.h>

#include "base/text.h"
#include "base/threads.h"
#include "cri/endpoint.h"
#include "guard/kube/pod_watch.h"
#include "guard/report/notices.h"

namespace guard {

using base::Log;
using base::Severity;

Loop::Loop(Settings settings, std::shared_ptr<kube::Client> api, DaemonState& state,
           std::stop_source stop)
    : settings_(std::move(settings)), state_(state), stop_(std::move(stop)) {
  state_.metrics.SetDryRun(settings_.dry_run);
  if (api) {
    pods_ = std::make_unique<kube::WatchedPods>(std::move(api), ThisMachine().boot_id,
                                                stop_.get_token(),
                                                [this] { state_.metrics.CountError("api"); });
  } else {
    pods_ = std::make_unique<NoPodSource>();
  }
}

absl::Status Loop::Run() {
  auto previous = base::Steady::now();
  do {
    Beat();
    const auto start = base::Steady::now();
    const absl::StatusOr<CycleResult> result = RunCycle();
    if (absl::IsAlreadyExists(result.status())) return result.status();
    if (stop_.stop_requested()) break;
    Conclude(result, start - std::exchange(previous, base::Steady::now()));
    // A flood's replies are freed by now, but the allocator would keep their pages.
    malloc_trim(0);
  } while (base::Sleep(NextInterval(trend_, limit_bytes_, settings_.interval), stop_.get_token()));
  return absl::OkStatus();
}

// Every call has a deadline, so only a fault of our own can keep the loop away for this long.
void Loop::Beat() {
  state_.health.Beat(settings_.interval + std::chrono::minutes(5) + 30 * settings_.timeout);
}

absl::Status Loop::Connect() {
  // A runtime that was down at the start may turn up at any of the well-known sockets.
  if (!post_.cycle || !runtime_up_) {
    ASSIGN_OR_RETURN(const std::string socket, cri::DiscoverSocket(settings_.runtime_endpoint));
    if (socket != post_.socket) {
      post_ = {.socket = socket};
      post_.station = std::make_unique<Station>(settings_, socket, *pods_, stop_.get_token());
      if (!settings_.dry_run) Arm();
      post_.cycle =
          std::make_unique<Cycle>(post_.station->observer, post_.executor.get(), settings_.policy);
    }
  }
  return state_.claim.Renew(post_.socket);
}

void Loop::Arm() {
  post_.remover = std::make_unique<cri::RemoverClient>(post_.station->connection);
  post_.executor = std::make_unique<Executor>(
      post_.station->runtime, *post_.remover,
      Executor::Options{.stop = stop_.get_token(),
                        .on_removed =
                            [this](const Removal& removal) {
                              report::LogRemoval(removal);
                              state_.metrics.CountRemoval(removal);
                            },
                        .on_failure =
                            [this](const Failure& failure) {
                              report::LogFailure(failure);
                              state_.metrics.CountError(failure.operation);
                            },
                        .on_progress = [this](std::size_t, std::size_t) { Beat(); }});
}

absl::StatusOr<CycleResult> Loop::RunCycle() {
  RETURN_IF_ERROR(Connect());
  bool first = true;
  return post_.cycle->Run([&](const Observation& observation, const Plan& plan) {
    if (std::exchange(first, false)) state_.metrics.Planned(observation, plan);
    Publish(observation, plan);
  });
}

void Loop::Publish(const Observation& observation, const Plan& plan) {
  Beat();
  state_.metrics.Measured(observation, plan);
  state_.metrics.Succeeded(observation.machine.now);
  state_.health.SetReady(true);
  Note("runtime", "", "the runtime answers again");
  ReportApi(observation.api, plan.verdicts.api_doubt);
  Note("view", observation.complete() ? "" : "a list can be read only in part",
       "both lists can be read whole again");
  limit_bytes_ = plan.marks.limit;
  if (std::exchange(level_, plan.level) == plan.level) return;
  Log(plan.level == Level::kOk ? Severity::kInfo : Severity::kWarning,
      fmt::format("level is {}", Name(plan.level)),
      {{"containers_bytes", std::to_string(observation.runtime.containers.bytes)},
       {"sandboxes_bytes", std::to_string(observation.runtime.sandboxes.bytes)},
       {"limit_bytes", std::to_string(plan.marks.limit)}});
}

void Loop::Conclude(const absl::StatusOr<CycleResult>& result, base::Duration elapsed) {
  runtime_up_ = result.ok() && result->after_measured;
  if (runtime_up_) {
    trend_ = Advance(trend_, SizesOf(result->before), SizesOf(result->after), elapsed);
    const bool pressed = result->level() != Level::kOk;
    Note("held back", pressed ? result->held_back : "", "");
    const bool would_remove = result->dry_run && !result->removed.empty();
    Note("dry run",
         would_remove
             ? fmt::format("dry run: would remove {}", base::Count(result->removed.size(), "item"))
             : "",
         "");
  } else {
    trend_ = {};
    state_.metrics.RuntimeUnreadable();
    state_.metrics.CountError("list");
    state_.health.SetReady(false);
    Note("runtime", result.ok() ? result->failures.back().message : base::Message(result.status()),
         "");
    const ApiView api = pods_->Current();
    ReportApi(api, api.problem);
  }
  if (settings_.textfile.empty()) return;
  const absl::Status written = base::ReplaceFile(settings_.textfile, state_.metrics.Render());
  if (!written.ok()) state_.metrics.CountError("textfile");
  Note("textfile", base::Message(base::Within("cannot write the textfile", written)),
       "the textfile is written again");
}

void Loop::ReportApi(const ApiView& api, const std::string& doubt) {
  state_.metrics.SetApiUp(api.turned_off ? std::nullopt : std::optional(doubt.empty()));
  if (api.turned_off) return;
  Note("api", doubt.empty() ? "" : "going on without the API: " + doubt, "the API can be used");
}

void Loop::Note(std::string_view topic, const std::string& trouble, std::string_view recovery) {
  // Counts and timings inside a message differ from one cycle to the next; the trouble does not.
  std::string gist = trouble;
  std::erase_if(gist, [](char c) { return c >= '0' && c <= '9'; });
  if (std::exchange(troubles_[topic], gist) == gist) return;
  if (!trouble.empty()) {
    Log(Severity::kWarning, trouble);
  } else if (!recovery.empty()) {
    Log(Severity::kInfo, recovery);
  }
}

}  // namespace guard
