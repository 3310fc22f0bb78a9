// The reader of each syntax, and what they share.
#pragma once

#include <map>
#include <span>

#include "base/plain_text.h"
#include "base/text.h"
#include "guard/audit/subject.h"

namespace guard::audit {

inline constexpr std::size_t kMaxInputBytes = std::size_t{4} << 20;
inline constexpr std::string_view kSourceCode =
    R"((?i)\.(md|mdx|rst|adoc|html?|go|py|rb|[jt]sx?|java|rs|cs|[ch](c|pp)?|rego|proto|pb)$)";

inline std::string Absolute(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored).lexically_normal();
}

struct File {
  std::string name;
  std::string text;
};

// Every controller manager in one file, or in a unit and its drop-ins; kNotFound if there is none.
// A line that holds the setting and was not understood gives a subject with an obstacle.
absl::StatusOr<Subjects> Recognise(std::vector<File> files, bool of_this_host = false);

// Whether a template or a shell would put something else in its place.
inline bool IsUnknown(std::string_view text) {
  return Holds(text, R"(\xee\x80\x80|\{[{%]|\$\{|(^-*|,)[$`]|^(\[\[|@\w+@|__[A-Z_]+__))");
}

// What the controller manager's flag of this name sets, if that matters.
std::optional<Setting> KnownFlag(std::string_view name);
void ReadFlags(std::span<const Word> flags, Subject& subject);
// One flag as k3s takes it: the dashes are optional, and it never takes the next word.
void ReadBareFlag(Word flag, Subject& subject);
void ReadRancherOptions(std::span<const Word> options, Subject& subject);
// The controller managers, and the k3s or RKE2 servers, that `command` or its script starts.
Subjects ReadLaunches(const Command& command, const Subject& model);

// Environment files are read only for a unit of this host; elsewhere they hide every variable.
Subjects ReadUnit(const std::vector<File>& files, bool of_this_host);

// False only for text in which no reader would find anything. It is far cheaper than parsing.
bool MayBeRelated(std::string_view text);
absl::StatusOr<Subjects> ReadYaml(const File& file);
// Not a sidecar that has the same flag.
Subjects ReadPod(const base::Yaml& pod, const std::string& source);
// Kubernetes' readers refuse a number or a boolean where they expect a string.
void NeedString(const base::Yaml& node, Subject& subject);

}  // namespace guard::audit
