#include "guard/explain/owner_notices.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"

namespace guard {
namespace {

std::string NoticeOf(const Removal& container) {
  constexpr auto kOccasions =
      std::to_array<std::string_view>({"dead containers were filling the node's runtime",
                                       "the node had more dead containers than its budget allows",
                                       "an operator removed all dead containers of the node"});
  std::string text = fmt::format(
      "cri-guard removed containers of this failed pod, because {}. 'kubectl logs' no longer finds "
      "them. ",
      kOccasions.at(static_cast<std::size_t>(container.occasion)));
  if (container.log_path.empty()) return text + "The runtime has deleted their logs with them.";
  return text + fmt::format(
                    "Their logs stay on the node until the pod is deleted. To read them, run this, "
                    "or ask an administrator to: kubectl cri-guard logs -n {} {} -c {}",
                    base::ShellWord(container.pod_namespace), base::ShellWord(container.pod),
                    base::ShellWord(container.container));
}

}  // namespace

void OwnerNotices::Add(const Removal& removal) {
  constexpr std::size_t kMostNamespaces = 200;
  if (removal.kind != Kind::kContainer || removal.reason != Reason::kFinished ||
      !removal.of_failed_pod || std::ranges::count(told_, removal.pod_uid) > 0 ||
      (by_namespace_.size() >= kMostNamespaces && !by_namespace_.contains(removal.pod_namespace))) {
    return;
  }
  auto& [pods, dropped_some] = by_namespace_[removal.pod_namespace];
  if (const auto same = std::ranges::find(pods, removal.pod_uid, &Removal::pod_uid);
      same != pods.end()) {
    // The one that failed has the log that is wanted.
    if (same->exit_code == 0) *same = removal;
    return;
  }
  pods.push_back(removal);
  if (pods.size() <= kBurst) return;
  pods.pop_front();
  dropped_some = true;
}

OwnerNotice OwnerNotices::Take() {
  auto next = by_namespace_.upper_bound(last_namespace_);
  if (next == by_namespace_.end()) next = by_namespace_.begin();
  last_namespace_ = next->first;
  auto& [pods, dropped_some] = next->second;
  const Removal& container = pods.front();
  OwnerNotice notice{container.pod_namespace, container.pod, container.pod_uid,
                     NoticeOf(container)};
  if (dropped_some || pods.size() > 1)
    notice.message.insert(
        notice.message.find("'kubectl logs'"),
        "Other failed pods of this namespace lost theirs too, and may get no Event. ");
  notice.message = base::Printable(notice.message);
  told_.push_back(notice.pod_uid);
  if (told_.size() > kBurst) told_.pop_front();
  pods.pop_front();
  if (pods.empty()) by_namespace_.erase(next);
  return notice;
}

}  // namespace guard
