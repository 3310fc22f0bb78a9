// Workloads whose pods a kubelet rejects as fast as their controller makes them.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "guard/node/api_view.h"

namespace guard {

struct Storm {
  std::string pod_namespace;
  Owner owner;  // Owners of one run, and bare pods, count together by their names' stable part.
  Rejection rejection;  // Of the newest pod.
  std::uint64_t pods = 0;
  double pods_per_second = 0;  // In its last minutes.
  base::Time newest;
  bool goes_on = false;
};

class StormTally {
 public:
  void Add(std::string_view pod_namespace, std::string_view pod, const Owner& owner,
           const Rejection& rejection, base::Time created_at);
  // Those that go on first, then the largest.
  [[nodiscard]] std::vector<Storm> Storms(base::Time now) const;

 private:
  struct Rejected {
    Storm storm;
    std::vector<base::Time> created;
  };

  std::map<std::tuple<std::string, std::string, std::string>, Rejected> by_owner_;
};

std::vector<Storm> FindStorms(std::span<const ApiPod* const> terminated, base::Time now);

// "Deployment shop/web"
std::string WorkloadName(const Storm& storm);
// Its owner, its rate and the rejection.
std::string Sentence(const Storm& storm, base::Time now);
std::string Remedy(const Storm& storm);

}  // namespace guard
