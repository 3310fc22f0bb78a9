// A text as the events from which base/yaml.cc builds its tree.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>

#include "base/yaml.h"

namespace base {

struct YamlEvent {
  // A node that is a sequence or a map is followed by its nodes, and then by kEnd.
  enum class Kind : std::uint8_t { kNode, kEnd, kAlias };

  Kind kind = Kind::kNode;
  Yaml node;  // A scalar's text lasts until the next event.
  std::string_view anchor;
  YamlPlace place;
};

// Thrown by the two readers, and by their handlers.
struct YamlFault {
  int line;
  std::string why;
};

using YamlHandler = absl::FunctionRef<void(const YamlEvent&)>;

void ReadYamlEvents(std::string_view text, YamlHandler handle);
// False, maybe after some events, unless `text` is JSON objects. YAML has no escape for
// half a character, as in "\ud83d\ude80", so kubectl too gives JSON to a parser of its own.
bool ReadJsonEvents(std::string_view text, YamlHandler handle);

}  // namespace base
