// JSON text from values that may hold any bytes.
#pragma once

// An enum must be written by its name, never as its number.
#define JSON_DISABLE_ENUM_SERIALIZATION 1

#include <nlohmann/json.hpp>
#include <string>

namespace base {

using Json = nlohmann::ordered_json;

// In ASCII, with U+FFFD for what is not UTF-8.
inline std::string Dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace base
