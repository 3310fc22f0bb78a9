// Tells the owners of failed pods that their containers were removed, and how to read the logs.
#pragma once

#include <deque>
#include <map>

#include "guard/plan/removal.h"

namespace guard {

struct OwnerNotice {
  std::string pod_namespace;
  std::string pod;
  std::string pod_uid;
  std::string message;
};

// A bounded queue in which namespaces take turns, so that one's flood silences no other.
class OwnerNotices {
 public:
  // So many may be sent at once, and after that one in each interval.
  static constexpr int kBurst = 25;
  static constexpr std::chrono::seconds kInterval{10};

  // Any removal. Only a failed pod's last runs count.
  void Add(const Removal& removal);
  [[nodiscard]] bool empty() const { return by_namespace_.empty(); }
  // It must not be empty.
  OwnerNotice Take();

 private:
  struct Waiting {
    std::deque<Removal> pods;  // One container of each.
    bool dropped_some = false;
  };

  std::map<std::string, Waiting> by_namespace_;
  std::string last_namespace_;
  std::deque<std::string> told_;  // The UIDs of the last few, whose other containers may still go.
};

}  // namespace guard
