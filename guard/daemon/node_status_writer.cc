#include "guard/daemon/node_status_writer.h"

namespace guard {
namespace {

using std::chrono::seconds;

constexpr seconds kBetweenWrites{30};
// With the watch's own, a guard that lacks a permission still asks only twice a minute.
constexpr seconds kAfterFailure{60};

// So many changes of the level are written at once. After them, they wait as the figures do.
constexpr int kChangesAtOnce = 4;

// By enough to be worth a write, which the API server sends on to all who watch Nodes.
bool Differs(const Measurement& now, const Measurement& written) {
  const auto moved = [](std::uint64_t a, std::uint64_t b, std::uint64_t at_most) {
    return std::max(a, b) - std::min(a, b) > std::min(std::max(a, b) / 20, at_most);
  };
  const auto over_budget = [](const Measurement& each) {
    return each.budget && each.dead_items > *each.budget;
  };
  return moved(now.bytes.containers, written.bytes.containers, now.limit / 100) ||
         moved(now.bytes.sandboxes, written.bytes.sandboxes, now.limit / 100) ||
         moved(now.dead_items, written.dead_items, UINT64_MAX) ||
         over_budget(now) != over_budget(written);
}

}  // namespace

NodeStatusWriter::NodeStatusWriter(std::shared_ptr<kube::Client> client, std::stop_token stop,
                                   std::function<void(const Failure&)> on_failure)
    : client_(std::move(client)),
      stop_(std::move(stop)),
      on_failure_(std::move(on_failure)),
      thread_([this] { Work(); }) {}

// The loop calls this in every cycle, and that is what wakes the thread for whatever has come due.
void NodeStatusWriter::SetNode(const std::string& node) {
  const base::Lock lock(mutex_);
  node_ = node;
  nudged_ = true;
  nudge_.notify_one();
}

void NodeStatusWriter::SetCondition(kube::Condition condition) {
  const base::Lock lock(mutex_);
  const bool same_status = condition_ && condition_->status == condition.status;
  condition.since = same_status ? condition_->since : std::chrono::system_clock::now();
  condition_ = std::move(condition);
  nudged_ = true;
  nudge_.notify_one();
}

void NodeStatusWriter::Happened(std::string_view reason, bool warning, std::string message) {
  const base::Lock lock(mutex_);
  Series& series = events_[{reason, warning}];
  kube::Event& event = series.event;
  event.reason = reason;
  event.warning = warning;
  event.message = std::move(message);
  event.last = std::chrono::system_clock::now();
  if (event.count++ == 0) event.first = event.last;
  series.unsent = nudged_ = true;
  nudge_.notify_one();
}

// The next cycle sends it, when the pod's other containers have gone too.
void NodeStatusWriter::Removed(const Removal& removal) {
  const base::Lock lock(mutex_);
  owners_.Add(removal);
}

std::string NodeStatusWriter::conditioned_node() {
  const base::Lock lock(mutex_);
  return condition_ ? node_ : "";
}

void NodeStatusWriter::Work() {
  const base::Lock lock(mutex_);
  while (nudge_.wait(mutex_, stop_, [&] { return nudged_.load(); }) && !stop_.stop_requested()) {
    nudged_ = false;
    if (node_.empty()) continue;
    if (condition_ && base::Steady::now() >= ConditionDue()) WriteCondition();
    for (auto& [reason, series] : events_) {
      if (series.unsent && base::Steady::now() >= series.due) WriteEvent(series);
    }
    TellOwners();
  }
}

base::Moment NodeStatusWriter::ConditionDue() const {
  if (!tried_ || tried_->reason != condition_->reason || tried_->since != condition_->since)
    return condition_paid_until_ - (kChangesAtOnce - 1) * kBetweenWrites;
  if (!condition_written_) return tried_at_ + kAfterFailure;
  const bool moved = condition_->measurement && tried_->measurement &&
                     Differs(*condition_->measurement, *tried_->measurement);
  return moved ? std::max(tried_at_ + kBetweenWrites, condition_paid_until_)
               : tried_at_ + kConditionHeartbeat;
}

void NodeStatusWriter::WriteCondition() {
  const kube::Condition condition = tried_.emplace(*condition_);
  const std::string node = node_;
  tried_at_ = base::Steady::now();
  condition_paid_until_ = std::max(condition_paid_until_, tried_at_) + kBetweenWrites;
  mutex_.unlock();
  const bool written = Succeeded(
      "condition", kube::SetCondition(*client_, node, condition, std::chrono::system_clock::now()));
  mutex_.lock();
  condition_written_ = written;
}

void NodeStatusWriter::WriteEvent(Series& series) {
  kube::Event event = series.event;
  const std::string node = node_;
  // A failed Event is dropped. The next of its reason carries the count.
  series.unsent = false;
  mutex_.unlock();
  const bool written = Succeeded("event", kube::PostEvent(*client_, node, event));
  mutex_.lock();
  series.event.name = event.name;
  series.due = base::Steady::now() + (written ? kBetweenWrites : kAfterFailure);
}

void NodeStatusWriter::TellOwners() {
  constexpr auto kCredit = OwnerNotices::kBurst * OwnerNotices::kInterval;
  const base::Moment now = base::Steady::now();
  owners_paid_until_ = std::max(owners_paid_until_, now);
  if (owners_.empty() || owners_paid_until_ + OwnerNotices::kInterval > now + kCredit) return;
  kube::Event event = kube::EventOf(owners_.Take(), std::chrono::system_clock::now());
  const std::string node = node_;
  mutex_.unlock();
  const bool written = Succeeded("event", kube::PostEvent(*client_, node, event));
  mutex_.lock();
  owners_paid_until_ =
      written ? owners_paid_until_ + OwnerNotices::kInterval : now + kCredit + kAfterFailure;
  // One at a time, so that the condition never waits for many.
  nudged_ = true;
}

bool NodeStatusWriter::Succeeded(std::string_view operation, const absl::Status& status) {
  if (!status.ok() && !stop_.stop_requested()) on_failure_({operation, base::Message(status)});
  return status.ok();
}

}  // namespace guard
