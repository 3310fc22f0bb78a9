#include "guard/kube/exec_plugin.h"

#include <absl/strings/escaping.h>

#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "guard/kube/objects.h"

namespace guard::kube {
namespace {

// A request that starts with a credential should not outlive it.
constexpr std::chrono::seconds kExpiryMargin{10};

std::string ExecInfo(const Credentials& credentials, const ExecPlugin& plugin) {
  base::Json info{{"apiVersion", plugin.api_version},
                  {"kind", "ExecCredential"},
                  {"spec", {{"interactive", false}}}};
  if (plugin.wants_cluster) {
    info["spec"]["cluster"] = {
        {"server", credentials.server},
        {"certificate-authority-data", absl::Base64Escape(credentials.authority_pem)}};
    base::Json& cluster = info["spec"]["cluster"];
    if (!credentials.tls_server_name.empty())
      cluster["tls-server-name"] = credentials.tls_server_name;
    if (!credentials.proxy.empty()) cluster["proxy-url"] = credentials.proxy;
  }
  return base::Dump(info);
}

// Returns when the credential expires.
absl::StatusOr<base::Time> Run(Credentials& credentials, const ExecPlugin& plugin,
                               base::Duration timeout, const std::stop_token& stop) {
  std::vector<std::string> environment = plugin.environment;
  environment.push_back("KUBERNETES_EXEC_INFO=" + ExecInfo(credentials, plugin));
  ASSIGN_OR_RETURN(const std::string output,
                   base::Capture(plugin.command, environment, timeout, stop));
  Fields answer{"/status/token", "/status/clientCertificateData", "/status/clientKeyData",
                "/status/expirationTimestamp"};
  RETURN_IF_ERROR(VisitJson(output, answer));
  credentials.token = answer["/status/token"];
  credentials.certificate_pem = answer["/status/clientCertificateData"];
  credentials.key_pem = answer["/status/clientKeyData"];
  if (credentials.token.empty() && credentials.certificate_pem.empty()) {
    return base::Invalid("{} gave neither a token nor a certificate", plugin.command[0]);
  }
  RETURN_IF_ERROR(Check(credentials));
  return base::ParseTime(answer["/status/expirationTimestamp"]).value_or(base::Time::max());
}

}  // namespace

absl::Status PluginCache::Complete(Credentials& credentials, base::Duration timeout,
                                   const std::stop_token& stop) {
  if (!credentials.plugin) return absl::OkStatus();
  const base::Lock lock(mutex_);
  if (last_ && last_->plugin == credentials.plugin && last_->server == credentials.server &&
      std::chrono::system_clock::now() + kExpiryMargin < expires_at_) {
    credentials.token = last_->token;
    credentials.certificate_pem = last_->certificate_pem;
    credentials.key_pem = last_->key_pem;
    return absl::OkStatus();
  }
  const absl::StatusOr<base::Time> expiry = Run(credentials, *credentials.plugin, timeout, stop);
  RETURN_IF_ERROR(base::Within("exec credential plugin", expiry.status()));
  last_ = credentials;
  expires_at_ = *expiry;
  return absl::OkStatus();
}

void PluginCache::Forget() {
  const base::Lock lock(mutex_);
  last_.reset();
}

}  // namespace guard::kube
