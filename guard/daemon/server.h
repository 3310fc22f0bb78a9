// Serves /metrics, /healthz and /readyz.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"
#include "guard/daemon/health.h"

struct mg_context;

namespace guard {

// "HOST:PORT" or ":PORT" in the web server's own spelling; empty for "none".
absl::StatusOr<std::string> ParseListenAddress(std::string_view address);

class Server {
 public:
  // Null if the address is "none" or empty.
  static absl::StatusOr<std::unique_ptr<Server>> Start(std::string_view address,
                                                       std::function<std::string()> metrics,
                                                       const Health& health);

  Server(std::function<std::string()> metrics, const Health& health)
      : metrics_(std::move(metrics)), health_(health) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

 private:
  [[nodiscard]] std::pair<int, std::string> Answer(std::string_view method,
                                                   std::string_view path) const;

  std::function<std::string()> metrics_;
  const Health& health_;
  mg_context* context_ = nullptr;
};

}  // namespace guard
