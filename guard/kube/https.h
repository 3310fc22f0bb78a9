// One HTTPS request, whose answer is read as it comes in.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/status.h"
#include "guard/kube/credentials.h"

namespace guard::kube {

// Keeps a connection open from one request to the next. It serves one request at a time, and
// copies share it.
class KeepAlive {
 public:
  KeepAlive();

 private:
  friend class Response;
  std::shared_ptr<void> multi_;
};

struct Request {
  std::string method = "GET";
  std::string path;
  std::string body;
  std::string content_type = "application/json";
  std::string accept = "application/json";
  base::Duration timeout{};  // For the whole exchange.
  const KeepAlive* keep_alive = nullptr;
};

class Response {
 public:
  Response(const Credentials& credentials, const Request& request, std::stop_token stop);
  Response(const Response&) = delete;
  Response& operator=(const Response&) = delete;
  ~Response();

  // Waits for the headers. Zero if none came.
  int code();
  [[nodiscard]] std::chrono::seconds retry_after() const;
  // What is left of the body, but at most `most` bytes. It takes over the memory of `buffer`.
  std::string Read(std::size_t most, std::string buffer = {}) {
    return ReadUntil(std::nullopt, most, std::move(buffer));
  }
  // The same, up to and with the next line's end. Empty at the end of the body.
  std::string ReadLine(std::size_t most) { return ReadUntil('\n', most, {}); }
  // What cut the exchange short, if anything has.
  [[nodiscard]] absl::Status status() const;

 private:
  class Transfer;

  std::string ReadUntil(std::optional<char> last, std::size_t most, std::string text);

  std::unique_ptr<Transfer> transfer_;
  std::string_view unread_;  // Of the piece that came last.
};

// The body of a plain HTTP answer with the code 200, from this machine.
absl::StatusOr<std::string> GetLocal(const std::string& url, base::Duration timeout);

std::string UrlEscape(std::string_view text);

}  // namespace guard::kube
