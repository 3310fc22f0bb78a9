// A pod's folder of logs, from the kubelet's /logs/, which serves the node's /var/log.
#include <sys/mman.h>

#include "base/text.h"
#include "guard/logs/folder.h"

namespace guard::logs {
namespace {

class KubeletFolder final : public PodFolder {
 public:
  KubeletFolder(kube::Client& client, std::string node, std::string name)
      : client_(client), node_(std::move(node)), name_(std::move(name)) {}

  // It is a page with a link to each. The names that we look for need no escapes.
  absl::StatusOr<std::vector<std::string>> List(const std::string& container) override {
    constexpr std::string_view kLink = "<a href=\"";
    ASSIGN_OR_RETURN(const auto response,
                     Get(container.empty() ? "" : kube::UrlEscape(container) + "/", {}));
    const std::string page = response->Read(kube::kMostAnswerBytes);
    RETURN_IF_ERROR(response->status());
    std::vector<std::string> names;
    for (std::size_t at = page.find(kLink); at != std::string::npos; at = page.find(kLink, at)) {
      at += kLink.size();
      names.push_back(page.substr(at, page.find_first_of("/\"", at) - at));
    }
    return names;
  }

  absl::StatusOr<base::Descriptor> Open(const std::string& container,
                                        const std::string& file) override {
    // The kubelet rotates a file at 10 MiB by default.
    constexpr std::size_t kMostBytes = std::size_t{1} << 30;
    constexpr std::size_t kPiece = std::size_t{1} << 20;
    ASSIGN_OR_RETURN(
        const auto response,
        Get(kube::UrlEscape(container) + "/" + kube::UrlEscape(file), std::chrono::minutes(10)));
    base::Descriptor copy(memfd_create("log", MFD_CLOEXEC));
    std::size_t size = 0;
    for (std::string piece; !(piece = response->Read(kPiece)).empty(); size += piece.size()) {
      if (size >= kMostBytes)
        return base::Invalid("{} is over 1 GiB. Run cri-guard logs on node {}.", file, node_);
      if (pwrite(copy.get(), piece.data(), piece.size(), static_cast<off_t>(size)) !=
          std::ssize(piece))
        return base::SystemError("cannot hold " + file);
    }
    RETURN_IF_ERROR(response->status());
    return copy;
  }

 private:
  absl::StatusOr<std::unique_ptr<kube::Response>> Get(const std::string& path,
                                                      base::Duration extra_time) {
    auto response =
        client_.Open({.path = fmt::format("/api/v1/nodes/{}/proxy/logs/pods/{}/{}",
                                          kube::UrlEscape(node_), kube::UrlEscape(name_), path),
                      .accept = "*/*",
                      .timeout = extra_time},
                     kube::kProxyRight);
    if (response.ok()) return response;
    const absl::Status& status = response.status();
    if (absl::IsNotFound(status)) {
      return base::Error(status.code(),
                         "node {} has no /var/log/pods/{}/{}. The pod never ran or was evicted, or "
                         "the kubelet has another podLogsDir.",
                         node_, name_, path);
    }
    return base::Error(status.code(), "{}. {}, or run cri-guard logs on node {}.",
                       base::Message(status),
                       absl::IsPermissionDenied(status)
                           ? "Ask an administrator to run this command"
                           : "Check that the kubelet is up and has enableSystemLogHandler",
                       node_);
  }

  kube::Client& client_;
  std::string node_;
  std::string name_;
};

}  // namespace

std::unique_ptr<PodFolder> ThroughKubelet(kube::Client& client, const std::string& node,
                                          const std::string& name) {
  return std::make_unique<KubeletFolder>(client, node, name);
}

}  // namespace guard::logs
