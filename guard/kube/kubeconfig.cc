#include "guard/kube/kubeconfig.h"

#include <absl/strings/escaping.h>

#include "base/file.h"
#include "base/text.h"
#include "base/yaml.h"

namespace guard::kube {
namespace {

using base::Yaml;

struct File {
  std::filesystem::path path;
  Yaml::Pointer config;
};

// The body of a cluster, a user or a context, and the folder of the file that has it.
struct Definition {
  const Yaml* body;
  std::filesystem::path folder;
};

absl::StatusOr<Definition> Named(const std::vector<File>& files, const std::string& kind,
                                 const std::string& name) {
  for (const auto& [path, config] : files) {
    for (const Yaml::Pointer& entry : (*config)[kind + "s"].items) {
      if ((*entry)["name"].text == name) return Definition{&(*entry)[kind], path.parent_path()};
    }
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

absl::StatusOr<Credentials> Interpret(const std::vector<File>& files, std::string current) {
  for (const File& file : files) {
    if (current.empty()) current = (*file.config)["current-context"].text;
  }
  if (current.empty())
    return base::Invalid(
        "not a usable kubeconfig: it has no current-context. Choose one with: kubectl config "
        "use-context NAME");
  ASSIGN_OR_RETURN(const Definition of_context, Named(files, "context", current));
  const Yaml* context = of_context.body;
  ASSIGN_OR_RETURN(const Definition of_cluster,
                   Named(files, "cluster", (*context)["cluster"].text));
  ASSIGN_OR_RETURN(const Definition of_user, Named(files, "user", (*context)["user"].text));
  const Yaml* cluster = of_cluster.body;
  const auto& [user, folder] = of_user;
  Credentials credentials;
  credentials.skip_verification =
      base::ParseBool((*cluster)["insecure-skip-tls-verify"].text).value_or(false);
  credentials.impersonates = !(*user)["as"].text.empty();
  if (!(*context)["namespace"].text.empty())
    credentials.default_namespace = (*context)["namespace"].text;
  credentials.server = (*cluster)["server"].text;
  credentials.tls_server_name = (*cluster)["tls-server-name"].text;
  credentials.proxy = (*cluster)["proxy-url"].text;
  ASSIGN_OR_RETURN(credentials.authority_pem,
                   Material(*cluster, "certificate-authority", of_cluster.folder));
  ASSIGN_OR_RETURN(credentials.certificate_pem, Material(*user, "client-certificate", folder));
  ASSIGN_OR_RETURN(credentials.key_pem, Material(*user, "client-key", folder));
  ASSIGN_OR_RETURN(credentials.token, Material(*user, "tokenFile", folder));
  if (credentials.token.empty()) credentials.token = (*user)["token"].text;
  if (credentials.token.empty() && credentials.certificate_pem.empty()) {
    if (!(*user)["auth-provider"].null())
      return base::Invalid("auth-provider is not supported; use an exec plugin, such as kubelogin");
    if ((*user)["exec"]["command"].text.empty()) {
      return base::Invalid("user '{}' has no client certificate, token or exec command",
                           (*context)["user"].text);
    }
    credentials.plugin = ReadPlugin((*user)["exec"], folder);
  }
  return credentials;
}

}  // namespace

absl::StatusOr<Credentials> ReadKubeconfigs(const std::vector<std::filesystem::path>& paths,
                                            std::string context) {
  std::vector<File> files;
  std::string names;
  for (const std::filesystem::path& path : paths) {
    ASSIGN_OR_RETURN(Yaml::Pointer config, base::ReadYamlMap(path));
    files.push_back({path, std::move(config)});
    names += (names.empty() ? "" : ":") + path.string();
  }
  absl::StatusOr<Credentials> credentials = Interpret(files, std::move(context));
  if (credentials.ok()) credentials = Checked(*std::move(credentials));
  if (!credentials.ok()) return base::Within(names, credentials.status());
  return credentials;
}

absl::StatusOr<Credentials> ReadKubeconfig(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(Credentials credentials, ReadKubeconfigs({path}, ""));
  if (!credentials.skip_verification) return credentials;
  return base::Invalid(
      "{}: insecure-skip-tls-verify is refused, because the API server's answers decide what is "
      "removed; give the certificate-authority",
      path.string());
}

}  // namespace guard::kube
