// Every call that stops, removes, deletes, patches or restarts anything is made in gate.cc, and
// nowhere else. The gate checks that the reason and the mode allow the call, caps it, and records
// it.
#pragma once

#include <functional>
#include <stop_token>

#include "base/threads.h"
#include "cri/runtime.h"
#include "guard/engine/api.h"
#include "guard/engine/outcome.h"

namespace guard {

// Told at once, and one at a time.
struct Listeners {
  std::function<void(const Removal&)> on_removed = [](const Removal&) {};
  std::function<void(const Failure&)> on_failure = [](const Failure&) {};
  std::function<void(std::size_t done, std::size_t total)> on_progress = [](auto, auto) {};
  // Before a container is stopped, before the kubelet is restarted, and once it is.
  std::function<void(const Removal&)> on_stopping = [](const Removal&) {};
  std::function<void()> on_restarting = [] {};
  std::function<void()> on_restarted = [] {};
  std::function<void(const PodResult&)> on_status_written = [](const PodResult&) {};
};

// May be used from several threads.
class Gate {
 public:
  // `pods` is null without the API. From `stop` on, every call fails with kCancelled, unmade.
  Gate(Policy policy, cri::Remover& runtime, PodWriter* pods, Kubelet& kubelet,
       std::stop_token stop, Listeners listeners = {})
      : policy_(std::move(policy)),
        runtime_(runtime),
        pods_(pods),
        kubelet_(kubelet),
        stop_(std::move(stop)),
        listeners_(std::move(listeners)) {}

  // Starts a new count of evictions and restarts.
  void BeginCycle();

  absl::Status StopContainer(const Removal& container, std::chrono::seconds grace);
  absl::Status RemoveContainer(const Removal& container);
  absl::Status StopSandbox(const Removal& sandbox);
  // `contents` are the containers that go with it.
  absl::Status RemoveSandbox(const Removal& sandbox, std::span<const Removal> contents = {});
  absl::Status DeleteTerminatedPod(const ApiPod& pod);
  // `api` is null for a pod that has left the API already.
  absl::Status EvictPod(const Removal& pod, const ApiPod* api);
  absl::Status RestartKubelet();
  absl::Status WritePodStatus(const PodResult& result);

  // The caller says what a call that did not succeed amounts to.
  void Failed(Failure failure);
  // The same, unless it is only our own stop: the gate itself tells of a call that it gave up.
  void Failed(std::string_view operation, const Removal& item, const absl::Status& status);
  void Skipped(const std::string& id, std::string_view why);
  void Progress(std::size_t done, std::size_t total);
  // Everything since the last time.
  Outcome Take();

 private:
  absl::Status Allow(bool allowed) const;
  bool Permits(cri::Change change, const Removal& item);
  absl::Status Change(cri::Change change, const Removal& item, std::chrono::seconds grace = {});
  void Record(const Removal& removal);

  const Policy policy_;
  cri::Remover& runtime_;
  PodWriter* const pods_;
  Kubelet& kubelet_;
  const std::stop_token stop_;

  base::Mutex mutex_;
  Listeners listeners_ ABSL_GUARDED_BY(mutex_);
  Outcome outcome_ ABSL_GUARDED_BY(mutex_);
  // By UID, the evictions of this cycle, and whether the API has taken each deletion.
  TextMap<std::string, bool> evicted_ ABSL_GUARDED_BY(mutex_);
  int restarts_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace guard
