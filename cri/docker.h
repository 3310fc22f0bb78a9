// Makes cri-dockerd answer as the other runtimes do, and passes those through untouched.
#pragma once

#include <atomic>
#include <functional>

#include "cri/runtime.h"

namespace cri {

class DockerAdapter final : public Runtime {
 public:
  // `name` gives the runtime's name. It is asked once, when that first matters.
  DockerAdapter(Runtime& runtime, std::function<absl::StatusOr<std::string>()> name)
      : runtime_(runtime), name_(std::move(name)) {}

  absl::StatusOr<List<Container>> Select(const Query<Container>& query) override;
  absl::StatusOr<List<Sandbox>> Select(const Query<Sandbox>& query) override;
  absl::StatusOr<Found<Container>> FindContainer(std::string_view id_prefix,
                                                 Within within) override;
  absl::StatusOr<Found<Sandbox>> FindSandbox(std::string_view id_prefix, Within within) override;
  bool RemovalDeletesLogs() override { return IsDocker().value_or(true); }
  absl::StatusOr<bool> IsDocker();

 private:
  enum class Known : std::uint8_t { kNotYet, kDocker, kOther };

  absl::StatusOr<List<Container>> InUnknownState();
  template <typename Item>
  absl::StatusOr<Found<Item>> Adapt(std::string_view prefix, absl::StatusOr<Found<Item>> found);

  Runtime& runtime_;
  std::function<absl::StatusOr<std::string>()> name_;
  std::atomic<Known> known_ = Known::kNotYet;
};

class DockerRemover final : public Remover {
 public:
  DockerRemover(Remover& remover, DockerAdapter& runtime) : remover_(remover), runtime_(runtime) {}

  absl::Status Call(Change change, std::string_view id, std::chrono::seconds grace) override;
  void GiveUpTeardowns() override { remover_.GiveUpTeardowns(); }

 private:
  Remover& remover_;
  DockerAdapter& runtime_;
};

}  // namespace cri
