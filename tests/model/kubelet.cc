// What the model's kubelet does. Names in CamelCase are those of upstream's pkg/kubelet.
#include "tests/model/world.h"

namespace guard::testing {

using cri::ContainerState;
using cri::SandboxState;

// The new kubelet asks the API for its pods at once, and works through that list only once it has
// listed the runtime: syncLoop waits for the PLEG. Later changes are behind it in the queue.
void World::RestartKubelet() {
  has_seen_ = false;
  for (Pod& pod : pods_) {
    pod.has_status = pod.has_result = false;
    pod.worker = pod.wanted() ? Worker::kQueued : Worker::kIdle;
  }
}

// The status manager and the volume manager go on while the kubelet is blind.
void World::WriteStatus(Pod& pod) {
  if (pod.is_static || !pod.in_api) return;
  // mergePodStatus holds a final phase back until the worker has ended.
  if (pod.has_result && !pod.finished()) WritePhase(pod, Phase::kSucceeded, PhaseWriter::kKubelet);
  // A kubelet that has a status of its own for the pod writes that over anyone else's.
  if (pod.has_status && pod.worker == Worker::kWaiting && pod.finished() && dice_.OneIn(2))
    WritePhase(pod, pod.started ? Phase::kRunning : Phase::kPending, PhaseWriter::kKubelet);
}

void World::Work(Pod& pod, bool at_once) {
  const auto happens = [&] { return at_once || dice_.OneIn(2); };
  if (happens()) WriteStatus(pod);
  // findAndRemoveDeletedPods keeps the volumes of a pod that has a worker which has not ended.
  if ((pod.worker == Worker::kEnded || pod.worker == Worker::kQueued) && happens())
    pod.token_on_disk = false;
  // podWorkerLoop takes its update first, and then waits in GetNewerThan, whatever the state of the
  // pod's sandbox.
  if (pod.worker == Worker::kIdle && pod.wanted()) {
    pod.worker = Worker::kWaiting;
    if (!happens()) return;
  }
  if (pod.worker == Worker::kEnded || !Sees()) return;
  has_seen_ = true;
  if (pod.worker != Worker::kIdle) return Sync(pod);
  StopSandboxes(pod);
  pod.worker = Worker::kEnded;
}

const cri::Container* World::Latest(const Pod& pod, std::string_view name) const {
  const cri::Container* latest = nullptr;
  for (const auto& [id, container] : runtime.containers) {
    if (container.pod_uid != pod.uid || container.name != name) continue;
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

const cri::Sandbox* World::ReadySandbox(const Pod& pod) {
  std::uint32_t attempt = 0;
  for (const auto& [id, sandbox] : runtime.sandboxes) {
    if (sandbox.pod_uid != pod.uid) continue;
    if (sandbox.state == SandboxState::kReady) return &sandbox;
    attempt = std::max(attempt, sandbox.attempt + 1);
  }
  // The network plugin fails.
  if (dice_.OneIn(8)) return nullptr;
  const std::string_view id = NewId();
  return &(runtime.sandboxes[id] = {.id = id,
                                    .pod_uid = pod.uid,
                                    .pod_name = pod.name,
                                    .pod_namespace = pod.pod_namespace,
                                    .created_at = now_,
                                    .attempt = attempt,
                                    .bytes = pod.sandbox_bytes,
                                    .labelled = true,
                                    .from_api = !pod.is_static});
}

// As getPhase would find, from the records that are left.
bool World::LooksOver(const Pod& pod) const {
  const auto over = [&](const Spec& spec) {
    const cri::Container* latest = Latest(pod, spec.name);
    return !Due(spec, latest) && latest->state == ContainerState::kExited;
  };
  return std::ranges::all_of(
             pod.specs, [&](const Spec& each) { return each.role != Role::kMain || over(each); }) ||
         (pod.specs.front().role == Role::kInit && over(pod.specs.front()));
}

// With the live spec that the worker has, whatever the API says by now.
void World::Sync(Pod& pod) {
  // A record that was killed behind the kubelet's back has no exit code, and is a violation
  // already.
  if (runtime.killed > 0) return;
  const Worker was = std::exchange(pod.worker, Worker::kIdle);
  pod.has_status = true;
  if (LooksOver(pod)) {
    StopSandboxes(pod);
    pod.worker = Worker::kEnded;
    pod.has_result = true;
    return;
  }
  // SyncPod goes no further than WaitForAttachAndMount without its volumes. The API binds a token
  // to its pod, so it gives none for a pod that is deleted.
  if (pod.has_token && !pod.token_on_disk && !pod.in_api) return;
  pod.token_on_disk = pod.has_token;
  const cri::Sandbox* sandbox = ReadySandbox(pod);
  // Or its image is still being pulled.
  if (sandbox == nullptr || (!pod.started && dice_.OneIn(4))) return;
  for (Spec& spec : pod.specs) {
    const cri::Container* latest = Latest(pod, spec.name);
    const bool prepared =
        spec.role == Role::kInit && latest != nullptr && latest->sandbox_id == sandbox->id &&
        latest->state == ContainerState::kExited && runtime.exits->at(latest->id).code == 0;
    if (prepared) continue;
    if (Due(spec, latest)) {
      if (((spec.done && spec.ran) || spec.done_in == sandbox->id) && !pod.evicted) {
        Violate(fmt::format("a container ran twice: {}, and {} started it", pod.lost_record,
                            was == Worker::kQueued ? "a new kubelet" : "a waiting worker"));
      }
      Start(pod, spec, *sandbox, latest);
    }
    if (spec.role == Role::kInit) return;
  }
}

void World::Start(Pod& pod, Spec& spec, const cri::Sandbox& sandbox, const cri::Container* latest) {
  constexpr std::int32_t kStartError = 128;
  pod.started = true;
  spec.done = false;
  // The API may hear of that late.
  if (pod.reported == Phase::kPending && dice_.OneIn(2))
    WritePhase(pod, Phase::kRunning, PhaseWriter::kKubelet);
  const std::string_view id = NewId();
  cri::Container& container =
      runtime.containers[id] = {.id = id,
                                .sandbox_id = sandbox.id,
                                .name = spec.name,
                                .pod_uid = pod.uid,
                                .pod_name = pod.name,
                                .pod_namespace = pod.pod_namespace,
                                .bytes = 100'000,
                                .created_at = now_,
                                .attempt = latest == nullptr ? 0 : latest->attempt + 1,
                                .labelled = true};
  if (dice_.OneIn(12)) return Exit(container, kStartError);
  container.state = ContainerState::kRunning;
}

}  // namespace guard::testing
