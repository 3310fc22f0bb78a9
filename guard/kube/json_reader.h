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
  // A reader may skip what lies below a path that is not wanted.
  [[nodiscard]] virtual bool Wants(std::string_view /*path*/) const { return true; }
  virtual void EndObject(std::string_view /*path*/) {}
};

// Reads one document, and leaves the stream at the next.
absl::Status VisitJson(std::istream& stream, JsonVisitor& visitor);

}  // namespace guard::kube
