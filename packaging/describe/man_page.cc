#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "packaging/describe/describe.h"

namespace describe {
namespace {

constexpr std::string_view kPage =
    R"(.TH CRI-GUARD 8 "" "cri-guard {version}" "System Administration"
.nh
.ad l
.SH NAME
cri-guard \- keep the container runtime's lists under the kubelet's message limit
.SH SYNOPSIS
.B cri\-guard
.I command
.RI [ option ...]
.br
.B cri\-guard
.RI [ command ]
.B \-\-help
.br
.B cri\-guard \-\-version
.SH DESCRIPTION
When dead containers pile up on a Kubernetes node, the runtime's list replies pass gRPC's 16 MiB
limit.
The kubelet then logs "grpc: trying to send message larger than max" and "PLEG is not healthy",
and the node turns NotReady.
.B cri\-guard
measures those replies, removes dead containers and sandboxes that are safe to remove,
and rescues a node that is already down.
.SH COMMANDS
{commands}.SH OPTIONS
Sizes are Kubernetes quantities (16Mi) and durations are Go's (1m30s).
A switch is turned off with
.BR =false .
{options}.SH EXIT STATUS
.TP
.B 0
No problem was found.
.TP
.B 1
A list is, or after pruning still is, at the high threshold or above; or there is a finding, a node
at risk, a pod that is too heavy, or an audit that failed.
.TP
.B 2
The command failed.
.SH ENVIRONMENT
.TP
.BR CONTAINER_RUNTIME_ENDPOINT ", " CRI_CONFIG_FILE
Name the runtime's socket, as they do for crictl.
.TP
.B NODE_NAME
The name of this node in the cluster.
.TP
.B NO_COLOR
Turns colour off.
.PP
.B KUBECONFIG
is used by
.BR fleet ", " logs " and " "audit \-\-cluster" .
Other commands ignore it, because it may name another cluster.
.SH FILES
.TP
.I /etc/cri\-guard/config.yaml
The configuration; it need not exist.
The daemon reads it again on SIGHUP, and keeps the old settings if it is invalid.
Its
.B dry\-run
applies to
.B run
only, so that a manual rescue does not become a dry run by accident.
.SH SEE ALSO
.BR crictl (1),
.BR systemctl (1)
)";

std::string Roff(std::string_view text) {
  return absl::StrReplaceAll(std::string(text), {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
}

std::string CommandEntries() {
  std::string text;
  for (const CommandInfo& command : guard::cli::Commands()) {
    text +=
        fmt::format(".TP\n\\fB{}\\fR{}\n{}.\n.IP\n.EX\n{}\n.EE\n", Roff(PathOf(command)),
                    command.operand.empty() ? "" : fmt::format(" [\\fI{}\\fR]", command.operand),
                    Roff(command.help), Roff(command.examples));
  }
  return text;
}

std::string Heading(unsigned commands) {
  std::vector<std::string> names;
  for (const CommandInfo& command : guard::cli::Commands()) {
    if ((commands & command.command) != 0) names.push_back(Roff(PathOf(command)));
  }
  if (names.size() == guard::cli::Commands().size()) return ".SS For every command\n";
  return fmt::format(".SS For {}\n", fmt::join(names, ", "));
}

std::string OptionEntries() {
  std::string text;
  unsigned commands = 0;
  for (const Option& option : guard::cli::Options()) {
    if (std::exchange(commands, option.commands) != option.commands) text += Heading(commands);
    text += ".TP\n";
    if (option.letter != '\0') text += fmt::format("\\fB\\-{}\\fR, ", option.letter);
    text += fmt::format("\\fB\\-\\-{}\\fR \\fI{}\\fR\n{}.\n", Roff(option.name),
                        Roff(option.binding.value_name), Roff(option.help));
    const std::string preset = option.binding.get({});
    if (!preset.empty() && preset != "false") text += fmt::format("Default: {}.\n", Roff(preset));
    if (!option.key) text += "Not a key of the file.\n";
  }
  return text;
}

}  // namespace

std::string ManPage() {
  return fmt::format(kPage, fmt::arg("version", CRI_GUARD_VERSION),
                     fmt::arg("commands", CommandEntries()), fmt::arg("options", OptionEntries()));
}

}  // namespace describe
