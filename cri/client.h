// The runtime seam's real side: CRI v1 messages over a connection.
#pragma once

#include <atomic>
#include <utility>

#include "base/threads.h"
#include "cri/connection.h"
#include "cri/runtime.h"

namespace cri {

// Such as "containerd", "cri-o" or "docker". kUnimplemented if the socket does not serve CRI.
absl::StatusOr<std::string> RuntimeName(const Connection& connection);

struct MapEntry {
  bool label = false;
  std::string key;
  std::string value;
};

class RuntimeClient final : public Runtime {
 public:
  explicit RuntimeClient(Connection connection) : connection_(std::move(connection)) {}

  absl::StatusOr<List<Container>> Select(const Query<Container>& query) override;
  absl::StatusOr<List<Sandbox>> Select(const Query<Sandbox>& query) override;
  absl::StatusOr<Found<Container>> FindContainer(std::string_view id_prefix,
                                                 Within within) override;
  absl::StatusOr<Found<Sandbox>> FindSandbox(std::string_view id_prefix, Within within) override;
  // All labels and annotations of one container, or of one sandbox. Empty if it has gone.
  absl::StatusOr<std::vector<MapEntry>> Entries(std::string_view id, bool sandbox);

 private:
  Connection connection_;
  // That list was last longer than we take whole.
  std::atomic<bool> containers_oversize_ = false;
  std::atomic<bool> sandboxes_oversize_ = false;
};

class RemoverClient final : public Remover {
 public:
  explicit RemoverClient(Connection connection) : connection_(std::move(connection)) {}

  absl::Status Call(Change change, std::string_view id, std::chrono::seconds grace) override;
  void GiveUpTeardowns() override;

 private:
  Connection connection_;
  base::Mutex mutex_;
  std::stop_source teardowns_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cri
