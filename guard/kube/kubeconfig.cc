#include "guard/kube/kubeconfig.h"

#include <absl/strings/escaping.h>

#include "base/file.h"
#include "base/text.h"
#include "base/yaml.h"
#include "base/yaml_to_json.h"
#include "guard/kube/https.h"
#include "guard/kube/url.h"

namespace guard::kube {
namespace {

using base::Yaml;

// Some thousands of clusters, each with its certificates.
constexpr std::size_t kMostKubeconfigBytes = std::size_t{32} << 20;

std::string TextOf(const Yaml& scalar) { return std::string(scalar.text()); }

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
    for (const Yaml& entry : (*config)[kind + "s"].items()) {
      if (entry["name"].text() == name) return Definition{&entry[kind], path.parent_path()};
    }
  }
  return base::Invalid("no {} is named '{}'", kind, name);
}

// A value that is given inline or as a file. A relative path starts at the kubeconfig's folder.
absl::StatusOr<std::string> Material(const Yaml& entry, const std::string& key,
                                     const std::filesystem::path& folder) {
  if (const Yaml& data = entry[key + "-data"]; !data.text().empty()) {
    std::string decoded;
    if (absl::Base64Unescape(TextOf(data), &decoded)) return decoded;
    return base::Invalid("line {}: {}-data is not base64", data.line, key);
  }
  if (entry[key].text().empty()) return "";
  absl::StatusOr<std::string> content = base::ReadFile(folder / TextOf(entry[key]));
  if (!content.ok()) return base::Within(key, content.status());
  return content;
}

bool IsTrue(const Yaml& value) { return base::ParseBool(TextOf(value)).value_or(false); }

std::string ClusterForPlugin(const Yaml& cluster, const Credentials& credentials) {
  base::Json told{{"server", TextOf(cluster["server"])}, {"config", nullptr}};
  for (const char* key : {"tls-server-name", "proxy-url"}) {
    if (!cluster[key].text().empty()) told[key] = TextOf(cluster[key]);
  }
  for (const char* key : {"insecure-skip-tls-verify", "disable-compression"}) {
    if (IsTrue(cluster[key])) told[key] = true;
  }
  if (!credentials.authority_pem.empty())
    told["certificate-authority-data"] = absl::Base64Escape(credentials.authority_pem);
  for (const Yaml& each : cluster["extensions"].items()) {
    if (each["name"].text() == "client.authentication.k8s.io/exec")
      told["config"] = base::ToJson(each["extension"]);
  }
  return base::Dump(told);
}

ExecPlugin ReadPlugin(const Yaml& exec, const std::filesystem::path& folder) {
  // A bare name is looked for in PATH; a relative path starts at the kubeconfig's folder.
  const std::filesystem::path program = TextOf(exec["command"]);
  ExecPlugin plugin{.command = {program.has_parent_path() ? folder / program : program},
                    .api_version = TextOf(exec["apiVersion"]),
                    .install_hint = std::string(base::Trim(TextOf(exec["installHint"])))};
  const std::string mode = base::Lower(TextOf(exec["interactiveMode"]));
  if (mode == "never") plugin.asks = ExecPlugin::Asks::kNever;
  if (mode == "always") plugin.asks = ExecPlugin::Asks::kAlways;
  for (const Yaml& argument : exec["args"].items()) plugin.command.push_back(TextOf(argument));
  for (const Yaml& entry : exec["env"].items()) {
    plugin.environment.push_back(TextOf(entry["name"]) + "=" + TextOf(entry["value"]));
  }
  return plugin;
}

std::vector<std::string> Impersonation(const Yaml& user) {
  std::vector<std::string> headers;
  const auto add = [&](const std::string& name, const Yaml& value) {
    if (!value.text().empty())
      headers.push_back(fmt::format("Impersonate-{}: {}", name, TextOf(value)));
  };
  add("User", user["as"]);
  add("Uid", user["as-uid"]);
  for (const Yaml& group : user["as-groups"].items()) add("Group", group);
  const Yaml& extra = user["as-user-extra"];
  for (std::size_t i = 0; i < extra.keys().size(); ++i) {
    for (const Yaml& value : extra.items()[i].items())
      add("Extra-" + UrlEscape(TextOf(extra.keys()[i])), value);
  }
  return headers;
}

absl::Status ReadUser(const Definition& of_user, const Yaml& cluster, Credentials& credentials) {
  const Yaml& user = *of_user.body;
  const std::filesystem::path& folder = of_user.folder;
  credentials.headers = Impersonation(user);
  if (!credentials.headers.empty() && user["as"].text().empty())
    return base::Invalid("as-uid, as-groups and as-user-extra need 'as' beside them");
  // The user's secrets are not sent in the clear.
  if (SplitUrl(credentials.server).scheme != "https") return absl::OkStatus();
  ASSIGN_OR_RETURN(credentials.certificate_pem, Material(user, "client-certificate", folder));
  ASSIGN_OR_RETURN(credentials.key_pem, Material(user, "client-key", folder));
  const absl::StatusOr<std::string> from_file = Material(user, "tokenFile", folder);
  if (user["token"].text().empty()) RETURN_IF_ERROR(from_file.status());
  credentials.token = from_file.value_or("");
  if (credentials.token.empty()) credentials.token = TextOf(user["token"]);
  if (!credentials.token.empty() || !credentials.certificate_pem.empty()) return absl::OkStatus();
  if (!user["auth-provider"].null())
    return base::Invalid("auth-provider is not supported; use an exec plugin, such as kubelogin");
  if (const std::string name = TextOf(user["username"]); !name.empty()) {
    credentials.headers.push_back("Authorization: Basic " +
                                  absl::Base64Escape(name + ":" + TextOf(user["password"])));
    return absl::OkStatus();
  }
  if (user["exec"]["command"].text().empty()) return absl::OkStatus();
  credentials.plugin = ReadPlugin(user["exec"], folder);
  if (IsTrue(user["exec"]["provideClusterInfo"]))
    credentials.plugin->cluster = ClusterForPlugin(cluster, credentials);
  return absl::OkStatus();
}

absl::StatusOr<Credentials> Interpret(const std::vector<File>& files, std::string current) {
  for (const File& file : files) {
    if (current.empty()) current = TextOf((*file.config)["current-context"]);
  }
  if (current.empty())
    return base::Invalid(
        "not a usable kubeconfig: it has no current-context. Choose one with: kubectl config "
        "use-context NAME");
  ASSIGN_OR_RETURN(const Definition of_context, Named(files, "context", current));
  const Yaml* context = of_context.body;
  ASSIGN_OR_RETURN(const Definition of_cluster,
                   Named(files, "cluster", TextOf((*context)["cluster"])));
  const Yaml& cluster = *of_cluster.body;
  Credentials credentials{.server = TextOf(cluster["server"]),
                          .tls_server_name = TextOf(cluster["tls-server-name"]),
                          .proxy = TextOf(cluster["proxy-url"]),
                          .skip_verification = IsTrue(cluster["insecure-skip-tls-verify"])};
  if (!(*context)["namespace"].text().empty())
    credentials.default_namespace = TextOf((*context)["namespace"]);
  ASSIGN_OR_RETURN(credentials.authority_pem,
                   Material(cluster, "certificate-authority", of_cluster.folder));
  if (!credentials.server.empty() && SplitUrl(credentials.server).scheme.empty())
    credentials.server.insert(0, "http://");
  const absl::StatusOr<Definition> of_user = Named(files, "user", TextOf((*context)["user"]));
  // Such a server, as that of kubectl proxy, is sent no credential.
  if (!of_user.ok() && SplitUrl(credentials.server).scheme == "http") return credentials;
  RETURN_IF_ERROR(of_user.status());
  RETURN_IF_ERROR(ReadUser(*of_user, cluster, credentials));
  return credentials;
}

}  // namespace

absl::StatusOr<Credentials> ReadKubeconfigs(const std::vector<std::filesystem::path>& paths,
                                            std::string context) {
  std::vector<File> files;
  std::string names;
  for (const std::filesystem::path& path : paths) {
    ASSIGN_OR_RETURN(Yaml::Pointer config, base::ReadYamlMap(path, kMostKubeconfigBytes));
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
  if (SplitUrl(credentials.server).scheme != "https") {
    return base::Invalid("{}: the server '{}' is not an https:// address", path.string(),
                         WithoutUser(credentials.server));
  }
  if (credentials.skip_verification) {
    return base::Invalid(
        "{}: insecure-skip-tls-verify is refused, because the API server's answers decide what is "
        "removed; give the certificate-authority",
        path.string());
  }
  if (credentials.token.empty() && credentials.certificate_pem.empty() && !credentials.plugin) {
    return base::Invalid("{}: the user has no client certificate, token or exec command",
                         path.string());
  }
  return credentials;
}

}  // namespace guard::kube
