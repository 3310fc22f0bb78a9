#include "guard/daemon/server.h"

#include <arpa/inet.h>
#include <civetweb.h>

#include <array>

#include "base/text.h"

namespace guard {

absl::StatusOr<std::string> ParseListenAddress(std::string_view address) {
  if (address.empty() || base::Lower(address) == "none") return "";
  const std::size_t colon = address.rfind(':');
  std::string host = base::Lower(address.substr(0, colon));
  if (host.empty()) host = "0.0.0.0";
  if (host == "localhost") host = "127.0.0.1";
  in6_addr parsed{};
  const bool valid_host =
      host.starts_with('[') && host.ends_with(']')
          ? inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &parsed) == 1
          : inet_pton(AF_INET, host.c_str(), &parsed) == 1;
  const std::int64_t port = base::ParseInteger(address.substr(colon + 1)).value_or(0);
  if (colon == std::string_view::npos || !valid_host || port < 1 || port > UINT16_MAX) {
    return base::Invalid("'{}' is not an IP address and port such as 127.0.0.1:20259, or none",
                         address);
  }
  return fmt::format("{}:{}", host, port);
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(std::string_view address,
                                                      std::function<std::string()> metrics,
                                                      const Health& health) {
  ASSIGN_OR_RETURN(const std::string ports, ParseListenAddress(address));
  if (ports.empty()) return nullptr;
  auto server = std::make_unique<Server>(std::move(metrics), health);
  mg_callbacks callbacks{};
  // Every request is answered here, so the library's own file serving is never reached.
  callbacks.begin_request = [](mg_connection* connection) {
    const mg_request_info& request = *mg_get_request_info(connection);
    const std::string_view method = request.request_method;
    const auto [code, body] =
        static_cast<const Server*>(request.user_data)
            ->Answer(method, request.local_uri != nullptr ? request.local_uri : "");
    const std::string reply = fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
        "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
        code, mg_get_response_code_text(connection, code), body.size(),
        method == "HEAD" ? "" : body);
    mg_write(connection, reply.data(), reply.size());
    return code;
  };
  std::array<const char*, 7> options{"listening_ports",    ports.c_str(), "num_threads", "4",
                                     "request_timeout_ms", "2000",        nullptr};
  server->context_ = mg_start(&callbacks, server.get(), options.data());
  if (server->context_ == nullptr) {
    return base::Error(absl::StatusCode::kUnavailable,
                       "cannot listen on {}: it is in use, or is not this machine's; see "
                       "--metrics-address",
                       ports);
  }
  return server;
}

Server::~Server() {
  if (context_ != nullptr) mg_stop(context_);
}

std::pair<int, std::string> Server::Answer(std::string_view method, std::string_view path) const {
  const auto probe = [](bool well, const char* trouble) {
    return well ? std::pair(200, "ok\n") : std::pair(503, trouble);
  };
  if (method != "GET" && method != "HEAD") return {405, "only GET\n"};
  if (path == "/metrics") return {200, metrics_()};
  if (path == "/healthz") return probe(health_.alive(), "the loop is stuck\n");
  if (path == "/readyz") return probe(health_.ready(), "the runtime cannot be read\n");
  return {404, "try /metrics, /healthz or /readyz\n"};
}

}  // namespace guard
