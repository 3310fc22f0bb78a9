// Adds up the pods of each node, and keeps of each only its two shares.
#pragma once

#include <deque>

#include "guard/fleet/survey.h"
#include "guard/kube/shape_fields.h"

namespace guard::fleet {

class PodTally {
 public:
  // The nodes must keep their order until SetCauses has been called.
  explicit PodTally(std::vector<NodeEstimate>& nodes);

  void Add(const kube::ShapedPod& pod);
  // Of that node, or with no name of all.
  void Forget(const std::string& name);
  // The API still has the finished pods whose items a guard has removed. So where a list is smaller
  // than its pods add up to, each of those counts for as much less.
  void FitTo(const NodeEstimate& measured);
  void SetCauses();
  void SetCausesOfCluster(Survey& survey);

 private:
  std::string_view Copy(std::string_view text);
  // One copy for all the pods that have this text.
  std::string_view Shared(std::string_view text);

  std::vector<NodeEstimate>& nodes_;
  TextMap<std::string, std::size_t> by_name_;
  std::deque<Share> shares_;
  std::vector<std::vector<Share*>> shares_of_;
  std::vector<StormTally> rejected_;
  cri::Arena arena_;
  TextSet<std::string_view> texts_;
  std::string recent_ = base::FormatTime(std::chrono::system_clock::now() - kRecent);
};

}  // namespace guard::fleet
