// Authenticated calls to the API server, with its refusals as statuses.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/status.h"
#include "guard/kube/credentials.h"
#include "guard/kube/exec_plugin.h"
#include "guard/kube/https.h"
#include "guard/kube/json_reader.h"

namespace guard::kube {

// Of one object, one event or one page. etcd stores no object over 1.5 MiB by default.
inline constexpr std::size_t kMostAnswerBytes = std::size_t{16} << 20;

absl::StatusCode CodeOfHttp(int http_code);

// A fault that the same request may not meet again: the server is busy or failing, or a connection
// to a server that has answered before broke or stalled.
absl::Status AsPassingFault(absl::Status status);
bool IsPassingFault(const absl::Status& status);

inline constexpr std::string_view kProxyRight =
    "get nodes/proxy (a right that also allows exec in every pod of a node)";

// May be used from several threads.
class Client {
 public:
  struct Options {
    // Both are asked at each call, since a kubelet may start later than we do.
    std::function<absl::StatusOr<Credentials>()> credentials;
    std::function<std::string(const Credentials&)> node_name;
    base::Duration timeout{};
    bool attended = false;  // A person is there, so a credential plugin may take its time, and ask.
    std::stop_token stop;
  };

  explicit Client(Options options) : options_(std::move(options)) {}

  // With what the exec plugin gives, if there is one.
  absl::StatusOr<Credentials> Authenticate();
  absl::StatusOr<std::string> Node();
  // Runs the exec plugin once as for an attended client. A later call reports any fault.
  void LogIn();

  // A response with a 2xx code. `permission` is what the call needs, such as "list pods".
  absl::StatusOr<std::unique_ptr<Response>> Open(Request request, std::string_view permission);
  // The same, with the answer read through `visitor`.
  absl::Status Call(Request request, std::string_view permission, JsonVisitor& visitor);

  // The same, where only success matters.
  absl::Status Send(Request request, std::string_view permission) {
    return Open(std::move(request), permission).status();
  }

 private:
  Options options_;
  PluginCache plugin_;
  std::atomic<bool> answered_ = false;
};

}  // namespace guard::kube
