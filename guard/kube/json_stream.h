// Reads JSON value by value, without building the document.
#pragma once

#include <istream>
#include <string>
#include <string_view>

#include "base/status.h"

namespace guard::kube {

// A path joins keys with '/', and an array adds none: "/items/metadata/name".
class JsonVisitor {
 public:
  virtual ~JsonVisitor() = default;
  // Numbers and booleans come as text. Nulls do not come.
  virtual void Value(std::string_view path, const std::string& value) = 0;
  virtual void EndObject(std::string_view /*path*/) {}
};

// Reads one document, and leaves the stream at the next.
absl::Status VisitJson(std::istream& stream, JsonVisitor& visitor);

}  // namespace guard::kube
