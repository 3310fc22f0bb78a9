#include "guard/audit/subject.h"

#include <algorithm>
#include <array>

namespace guard::audit {

std::string KnownFlag(std::string_view name) {
  std::string dashed(name);
  std::ranges::replace(dashed, '_', '-');
  return dashed == kThresholdFlag || dashed == "controllers" ? dashed : "";
}

std::optional<std::size_t> FlagsStart(std::span<const Word> command) {
  constexpr auto kWrappers = std::to_array<std::string_view>(
      {"exec", "env", "go-runner", "kube-log-runner", "hyperkube", "then", "else"});
  std::string_view previous;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const std::string_view word = command[i].text;
    const std::string_view name = word.substr(word.rfind('/') + 1);
    const bool belongs_to_wrapper = word.starts_with('-') ||
                                    word.find('=') != std::string_view::npos ||
                                    previous.ends_with("-log-file");
    if (!belongs_to_wrapper) {
      if (name == "kube-controller-manager") return i + 1;
      if (name == "controller-manager" && previous.ends_with("hyperkube")) return i + 1;
      if (std::ranges::find(kWrappers, name) == kWrappers.end()) break;
    }
    previous = word;
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<Argument>> ReadFlags(std::span<const Word> flags,
                                                const std::string& source) {
  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < flags.size() && flags[i].text != "--"; ++i) {
    const std::string_view word = flags[i].text;
    // The flag before may be a switch, so only a path, or the kubelet's $(NAME), passes for its
    // value.
    const bool is_value = i > 0 && flags[i - 1].text.starts_with('-') &&
                          flags[i - 1].text.find('=') == std::string::npos &&
                          word.find_first_of("/(") != std::string_view::npos;
    if (word.starts_with('$') && !is_value) {
      return base::Error(absl::StatusCode::kFailedPrecondition,
                         "{}:{}: the flags depend on the variable {}; run 'cri-guard audit' on "
                         "that host, to check the running process",
                         source, flags[i].line, word);
    }
    const std::size_t dashes = std::min(word.find_first_not_of('-'), word.size());
    const std::size_t equals = word.find('=');
    const std::string_view spelled = word.substr(dashes, equals - dashes);
    const std::string name = KnownFlag(spelled.substr(0, spelled.find(' ')));
    if (name.empty() || dashes == 0) continue;
    if (dashes != 2 || spelled.size() != name.size()) {
      return base::Invalid("{}:{}: the controller manager would refuse '{}'; write --{}=VALUE",
                           source, flags[i].line, word, name);
    }
    if (equals == std::string_view::npos && ++i == flags.size()) {
      return base::Invalid("{}:{}: --{} has no value", source, flags[i - 1].line, name);
    }
    const std::string_view value =
        equals == std::string_view::npos ? flags[i].text : word.substr(equals + 1);
    arguments.push_back({name, std::string(value), source, flags[i].line, flags[i].node});
  }
  return arguments;
}

}  // namespace guard::audit
