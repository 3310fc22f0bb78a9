// gRPC calls over the runtime's Unix socket, as bytes.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/status.h"

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace cri {

struct Reply {
  std::vector<std::string_view> chunks;
  std::shared_ptr<const void> storage;
};

struct CallOptions {
  bool gzip = false;
  bool long_call = false;  // It has the long timeout.
  base::Duration extra_time{};
  std::optional<base::Duration> within;  // In place of the timeout, if that is longer.
  std::stop_token give_up;               // Makes it fail with kAborted.
};

inline constexpr std::chrono::seconds kBetweenWaitingNotices{5};

// Called from the thread that makes the call.
struct CallListeners {
  std::function<void(base::Duration timeout)> on_call = [](auto) {};
  // Every few seconds of a long call that is not answered yet.
  std::function<void(std::string_view method, base::Duration waited, base::Duration timeout)>
      on_waiting = [](auto...) {};
};

class Connection {
 public:
  struct Options {
    std::string socket;
    base::Duration timeout{};
    std::uint64_t max_reply_bytes = 0;
    std::stop_token stop;  // Cancels every call.
    base::Duration long_timeout = timeout;
    CallListeners listeners;
  };

  // Connects on the first call, and again whenever the runtime has restarted.
  explicit Connection(Options options);

  // Errors say "runtime down", "runtime hangs" or "permission denied" where that is the cause.
  [[nodiscard]] absl::StatusOr<Reply> Call(std::string_view method, const std::string& request,
                                           const CallOptions& call = {}) const;

  // For a reply of any length. One over the limit is refused in gRPC's words, which state its exact
  // size, and is not taken into memory. `suspect` asks for the size first.
  [[nodiscard]] absl::StatusOr<Reply> CallBounded(std::string_view method,
                                                  const std::string& request, bool suspect,
                                                  const CallOptions& call) const;

  // Hands each reply of a streaming call to `take`, whose error ends the call.
  [[nodiscard]] absl::Status Stream(std::string_view method, const std::string& request,
                                    const std::function<absl::Status(const Reply&)>& take) const;

  [[nodiscard]] std::uint64_t max_reply_bytes() const { return options_.max_reply_bytes; }

 private:
  [[nodiscard]] absl::Status Prepare(grpc::Channel& channel, grpc::ClientContext& context,
                                     const CallOptions& call) const;
  [[nodiscard]] absl::StatusOr<Reply> CallOn(const std::shared_ptr<grpc::Channel>& channel,
                                             std::string_view method, const std::string& request,
                                             const CallOptions& call) const;

  Options options_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace cri
