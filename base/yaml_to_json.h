// Between YAML and the JSON that Kubernetes makes of it.
#pragma once

#include "base/json.h"
#include "base/yaml.h"

namespace base {

Json ToJson(const Yaml& value);

// In ASCII, with no line break at its end.
std::string ToYaml(const Json& value);

}  // namespace base
