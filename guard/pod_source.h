// The seam to the API: this node's pods.
#pragma once

#include <string>
#include <utility>

#include "guard/core/observation.h"

namespace guard {

class PodSource {
 public:
  virtual ~PodSource() = default;
  // The best that is known without much waiting. It is fresh only if it was requested just now.
  virtual ApiView Current() = 0;
  [[nodiscard]] virtual bool CanRefresh() const = 0;
  // A consistent list, requested now.
  virtual ApiView Refresh() = 0;
};

class NoPodSource final : public PodSource {
 public:
  ApiView Current() override {
    return {.problem = "the API is not used (--kubeconfig none)", .turned_off = true};
  }
  [[nodiscard]] bool CanRefresh() const override { return false; }
  ApiView Refresh() override { return Current(); }
};

}  // namespace guard
