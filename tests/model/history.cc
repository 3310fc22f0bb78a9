#include "tests/model/history.h"

#include "guard/cycle.h"
#include "tests/model/world.h"

namespace guard::testing {
namespace {

using cri::ContainerState;
using cri::SandboxState;

// The level that is left once everything that the rules allow has gone, worked out on its own.
Level BestLevel(const World& world) {
  const ApiView api = world.Api();
  const auto& [containers, sandboxes] = std::tie(world.runtime.containers, world.runtime.sandboxes);
  TextSet<std::string_view> live;
  bool any_listed = false;
  bool any_running = false;
  for (const auto& [id, each] : sandboxes) {
    const auto pod = api.pods->find(each.pod_uid);
    const bool ready = each.state == SandboxState::kReady;
    if (ready || !each.from_api || (pod != api.pods->end() && !pod->second.finished()))
      live.insert(each.pod_uid);
    any_running = any_running || (ready && each.from_api);
    any_listed = any_listed || (ready && pod != api.pods->end());
  }
  const auto stays = [&](std::string_view uid) {
    return live.contains(uid) || any_running != any_listed;
  };
  Sizes left;
  TextSet<std::string_view> hosts;
  for (const auto& [id, item] : containers) {
    const cri::Container& each = item;
    const bool superseded = std::ranges::any_of(containers, [&](const auto& entry) {
      const cri::Container& other = entry.second;
      return other.pod_uid == each.pod_uid && other.name == each.name &&
             other.state == ContainerState::kExited && other.attempt > each.attempt &&
             other.created_at > each.created_at;
    });
    if (!each.labelled) hosts.insert(each.sandbox_id);
    if (!each.labelled || (stays(each.pod_uid) && !superseded)) left.containers += each.bytes;
  }
  for (const auto& [id, each] : sandboxes) {
    if (stays(each.pod_uid) || hosts.contains(id)) left.sandboxes += each.bytes;
  }
  return LevelOf(left, MarksFor(World::kLimit, {}));
}

class History final : public PodSource {
 public:
  History(std::uint64_t seed, Flaw flaw, bool sandboxes_die)
      : dice_(seed), flaw_(flaw), world_(dice_, sandboxes_die) {
    seen_.limit = World::kLimit;
    seen_.has_gzip = true;
    seen_.before = [this](std::string_view call, std::string_view id) { return Forward(call, id); };
  }

  Outcome Run() {
    for (int turn = 0; turn < 4 && world_.Violation().empty(); ++turn) {
      Steps(dice_.Below(50));
      Prune(dice_.OneIn(4));
    }
    world_.Settle();
    calm_ = true;
    const Level best = BestLevel(world_);
    const Level level = Prune(false);
    world_.Settle();
    world_.Settle();
    outcome_.violation = world_.Violation();
    if (flaw_ == Flaw::kNone && best == Level::kOk && level != Level::kOk)
      outcome_.violation = "the level did not return to ok";
    return outcome_;
  }

 private:
  ApiView Current() override {
    Steps(dice_.Below(3));
    ApiView view = calm_ || dice_.OneIn(2) ? world_.Api() : old_;
    view.node.boot_id = world_.Api().node.boot_id;
    view.fresh = flaw_ == Flaw::kListMustBeFresh;
    return Distorted(view);
  }
  [[nodiscard]] bool CanRefresh() const override { return true; }
  ApiView Refresh() override {
    Steps(dice_.Below(3));
    return Distorted(world_.Api());
  }

  ApiView Distorted(ApiView view) {
    if (!calm_ && dice_.OneIn(4)) {
      view.pods = std::make_shared<const ApiPods>();
      if (dice_.OneIn(2)) {
        if (flaw_ != Flaw::kListMustBeWhole) view.problem = "a page failed";
      } else {
        view.node.boot_id =
            flaw_ == Flaw::kBootId ? world_.ThisMachine().boot_id : "another node's";
      }
    }
    if (flaw_ == Flaw::kApiMustSayFinished) {
      ApiPods pods = *view.pods;
      for (auto& [uid, pod] : pods) pod.phase = Phase::kSucceeded;
      view.pods = std::make_shared<const ApiPods>(std::move(pods));
    }
    return view;
  }

  void Steps(std::uint32_t count) {
    for (; count > 0 && !calm_; --count) {
      if (dice_.OneIn(40)) old_ = world_.Api();
      world_.Step();
    }
    Mirror();
  }

  // The guard reads a copy of the runtime, with the flaw's falsehood in it.
  void Mirror() {
    seen_.containers = world_.runtime.containers;
    seen_.sandboxes = world_.runtime.sandboxes;
    for (auto& [id, each] : seen_.containers) {
      const bool running = each.state == ContainerState::kRunning;
      if (flaw_ == Flaw::kNewerMustBeExited && running) each.state = ContainerState::kExited;
      if (flaw_ == Flaw::kNewerNeedsAttempt)
        each.attempt =
            static_cast<std::uint32_t>(base::Seconds(each.created_at.time_since_epoch()));
      if (flaw_ == Flaw::kSameName) each.name = "any";
      if (flaw_ == Flaw::kForeignItems) each.labelled = true;
    }
    for (auto& [id, each] : seen_.sandboxes) {
      if (flaw_ == Flaw::kReadySandboxes) each.state = SandboxState::kNotReady;
      if (flaw_ == Flaw::kStaticPods) each.from_api = true;
    }
    if (flaw_ == Flaw::kWholeView) {
      std::erase_if(seen_.sandboxes,
                    [](const auto& each) { return each.second.state == SandboxState::kReady; });
    }
  }

  absl::Status Forward(std::string_view call, std::string_view id) {
    if (call == "RemoveContainer") return world_.RemoveContainer(id);
    if (call == "StopSandbox") return world_.runtime.StopSandbox(id);
    if (call == "RemoveSandbox") return world_.runtime.RemoveSandbox(id);
    return absl::OkStatus();
  }

  Level Prune(bool all) {
    Mirror();
    if (flaw_ == Flaw::kNaivePolicy) {
      std::erase_if(world_.runtime.containers, [](const auto& each) {
        return each.second.labelled && each.second.state == ContainerState::kExited;
      });
      return Level::kOk;
    }
    Observer observer(seen_, *this,
                      {World::kLimit, UINT32_MAX, [this] { return world_.ThisMachine(); }});
    Journal journal;
    const Means means{seen_, seen_, nullptr, journal, {}, 1};
    const CycleResult result =
        *Cycle(observer, &means, {.all = all}).Run([this](const auto&, const auto&) {
          Steps(dice_.Below(6));
        });
    outcome_.removed += result.removed.size();
    outcome_.rescued =
        outcome_.rescued || (LevelOf(SizesOf(result.before), result.marks) == Level::kOver &&
                             result.level() != Level::kOver);
    return result.level();
  }

  Dice dice_;
  Flaw flaw_;
  World world_;
  MemoryRuntime seen_;
  ApiView old_ = world_.Api();
  bool calm_ = false;  // At the end the node holds still and the API works.
  Outcome outcome_;
};

}  // namespace

Outcome RunHistory(std::uint64_t seed, Flaw flaw, bool sandboxes_die) {
  return History(seed, flaw, sandboxes_die).Run();
}

}  // namespace guard::testing
