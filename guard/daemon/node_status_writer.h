// Writes the node's condition and Events from a thread of its own, so that a slow API never holds
// up a cycle. Lasting state is the condition, and a happening is an Event.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <optional>
#include <thread>

#include "base/threads.h"
#include "guard/kube/node_writes.h"
#include "guard/plan/removal.h"

namespace guard {

class NodeStatusWriter {
 public:
  // Works until `stop`, which must also be the client's. `on_failure` is called from its thread.
  NodeStatusWriter(std::shared_ptr<kube::Client> client, std::stop_token stop,
                   std::function<void(const Failure&)> on_failure);

  // Nothing is written until the Node is known to be this machine's.
  void SetNode(const std::string& node);
  // In the long run it is written at most twice a minute.
  void SetCondition(kube::Condition condition);
  // Those of one reason become one Event, which is written at most twice a minute.
  void Happened(std::string_view reason, bool warning, std::string message);
  // A failed pod's owner gets an Event, as fast as OwnerNotices allows.
  void Removed(const Removal& removal);

  // The node that the condition may have been written to; empty if none.
  std::string conditioned_node();

 private:
  struct Series {
    kube::Event event;
    bool unsent = false;
    base::Moment due;
  };

  void Work();
  [[nodiscard]] base::Moment ConditionDue() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WriteCondition() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WriteEvent(Series& series) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void TellOwners() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool Succeeded(std::string_view operation, const absl::Status& status);

  std::shared_ptr<kube::Client> client_;
  std::stop_token stop_;
  std::function<void(const Failure&)> on_failure_;

  base::Mutex mutex_;
  std::condition_variable_any nudge_;
  std::atomic<bool> nudged_ = false;
  std::string node_ ABSL_GUARDED_BY(mutex_);
  std::optional<kube::Condition> condition_ ABSL_GUARDED_BY(mutex_);
  // Of the last write of the condition.
  std::optional<kube::Condition> tried_ ABSL_GUARDED_BY(mutex_);
  base::Moment tried_at_ ABSL_GUARDED_BY(mutex_);
  bool condition_written_ ABSL_GUARDED_BY(mutex_) = false;
  base::Moment condition_paid_until_ ABSL_GUARDED_BY(mutex_);  // Each write adds an interval.
  // By reason and type, because an Event's type never changes.
  std::map<std::pair<std::string_view, bool>, Series> events_ ABSL_GUARDED_BY(mutex_);
  OwnerNotices owners_ ABSL_GUARDED_BY(mutex_);
  base::Moment owners_paid_until_ ABSL_GUARDED_BY(mutex_);  // Each notice adds an interval.

  std::jthread thread_;
};

}  // namespace guard
