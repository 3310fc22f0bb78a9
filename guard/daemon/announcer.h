// Writes the node's condition and Events from a thread of its own, so that a slow API never holds
// up a cycle. Lasting state is the condition, and a happening is an Event.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "guard/core/outcome.h"
#include "guard/kube/node_writes.h"

namespace guard {

class Announcer {
 public:
  // Works until `stop`, which must also be the client's. `on_failure` is called from its thread.
  Announcer(std::shared_ptr<kube::Client> client, std::stop_token stop,
            std::function<void(const Failure&)> on_failure);

  // Nothing is written until the Node is known to be this machine's.
  void SetNode(const std::string& node);
  void SetCondition(kube::Condition condition);
  // Those of one reason become one Event, which is written at most twice a minute.
  void Happened(std::string_view reason, bool warning, std::string message);

  // The node that the condition may have been written to; empty if none.
  std::string conditioned_node();

 private:
  using Moment = base::Steady::time_point;
  struct Series {
    kube::Event event;
    bool unsent = false;
    Moment due;
  };

  void Work();
  void WriteCondition(std::unique_lock<std::mutex>& lock);
  void WriteEvent(std::unique_lock<std::mutex>& lock, Series& series);
  bool Succeeded(std::string_view operation, const absl::Status& status);

  std::shared_ptr<kube::Client> client_;
  std::stop_token stop_;
  std::function<void(const Failure&)> on_failure_;

  std::mutex mutex_;
  std::condition_variable_any nudge_;
  bool nudged_ = false;
  std::string node_;
  std::optional<kube::Condition> condition_;
  Moment condition_due_;
  std::map<std::string_view, Series> events_;

  std::jthread thread_;
};

}  // namespace guard
