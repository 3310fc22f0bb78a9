#include "guard/kube/kubeconfig.h"

#include <absl/strings/escaping.h>

#include "base/file.h"
#include "base/text.h"
#include "base/yaml.h"

namespace guard::kube {
namespace {

using base::Yaml;

// In `kinds`, the body of the entry called `name`.
absl::StatusOr<const Yaml*> Named(const Yaml& config, const std::string& kind,
                                  const std::string& name) {
  for (const Yaml::Pointer& entry : config[kind + "s"].items) {
    if ((*entry)["name"].text == name) return &(*entry)[kind];
  }
  return base::Invalid("no {} is named '{}'", kind, name);
}

// A value that is given inline or as a file. A relative path starts at the kubeconfig's folder.
absl::StatusOr<std::string> Material(const Yaml& entry, const std::string& key,
                                     const std::filesystem::path& folder) {
  if (const Yaml& data = entry[key + "-data"]; !data.text.empty()) {
    std::string decoded;
    if (absl::Base64Unescape(data.text, &decoded)) return decoded;
    return base::Invalid("line {}: {}-data is not base64", data.line, key);
  }
  if (entry[key].text.empty()) return "";
  absl::StatusOr<std::string> content = base::ReadFile(folder / entry[key].text);
  if (!content.ok()) return base::Within(key, content.status());
  return content;
}

ExecPlugin ReadPlugin(const Yaml& exec, const std::filesystem::path& folder) {
  // A bare name is looked for in PATH; a relative path starts at the kubeconfig's folder.
  const std::filesystem::path program = exec["command"].text;
  ExecPlugin plugin{
      .command = {program.has_parent_path() ? folder / program : program},
      .api_version = exec["apiVersion"].text,
      .wants_cluster = base::ParseBool(exec["provideClusterInfo"].text).value_or(false)};
  for (const Yaml::Pointer& argument : exec["args"].items) plugin.command.push_back(argument->text);
  for (const Yaml::Pointer& entry : exec["env"].items) {
    plugin.environment.push_back((*entry)["name"].text + "=" + (*entry)["value"].text);
  }
  return plugin;
}

absl::StatusOr<Credentials> Interpret(const Yaml& config, const std::filesystem::path& folder) {
  const std::string& current = config["current-context"].text;
  if (current.empty()) return base::Invalid("not a usable kubeconfig: it has no current-context");
  ASSIGN_OR_RETURN(const Yaml* context, Named(config, "context", current));
  ASSIGN_OR_RETURN(const Yaml* cluster, Named(config, "cluster", (*context)["cluster"].text));
  ASSIGN_OR_RETURN(const Yaml* user, Named(config, "user", (*context)["user"].text));
  if (base::ParseBool((*cluster)["insecure-skip-tls-verify"].text).value_or(false)) {
    return base::Invalid(
        "insecure-skip-tls-verify is refused, because the API's word decides what is removed; "
        "give the certificate-authority");
  }
  Credentials credentials;
  credentials.server = (*cluster)["server"].text;
  credentials.tls_server_name = (*cluster)["tls-server-name"].text;
  credentials.proxy = (*cluster)["proxy-url"].text;
  ASSIGN_OR_RETURN(credentials.authority_pem, Material(*cluster, "certificate-authority", folder));
  ASSIGN_OR_RETURN(credentials.certificate_pem, Material(*user, "client-certificate", folder));
  ASSIGN_OR_RETURN(credentials.key_pem, Material(*user, "client-key", folder));
  ASSIGN_OR_RETURN(credentials.token, Material(*user, "tokenFile", folder));
  if (credentials.token.empty()) credentials.token = (*user)["token"].text;
  if (credentials.token.empty() && credentials.certificate_pem.empty()) {
    if ((*user)["exec"]["command"].text.empty()) {
      return base::Invalid("user '{}' has no client certificate, token or exec command",
                           (*context)["user"].text);
    }
    credentials.plugin = ReadPlugin((*user)["exec"], folder);
  }
  return credentials;
}

}  // namespace

absl::StatusOr<Credentials> ReadKubeconfig(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const Yaml::Pointer config, base::ReadYamlMap(path));
  absl::StatusOr<Credentials> credentials = Interpret(*config, path.parent_path());
  if (!credentials.ok()) return base::Within(path.string(), credentials.status());
  return credentials;
}

}  // namespace guard::kube
