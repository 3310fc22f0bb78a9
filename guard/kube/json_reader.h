// Shows a JSON document to a visitor, value by value.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"

namespace guard::kube {

// A path joins keys with '/', and an array adds none: "/items/metadata/name".
class JsonVisitor {
 public:
  virtual ~JsonVisitor() = default;
  // Integers and booleans come as text. Nulls and other numbers do not come.
  virtual void Value(std::string_view path, const std::string& value) = 0;
  // What lies below a path that is not wanted is skipped.
  [[nodiscard]] virtual bool Wants(std::string_view /*path*/) const { return true; }
  virtual void EndObject(std::string_view /*path*/) {}
};

// Holds one document at a time, and uses the same memory for the next.
class JsonReader {
 public:
  JsonReader();

  absl::Status Parse(const std::string& text);
  // The last Parse must have succeeded for these two. `path` must not lead through an array, and
  // the result is empty unless a string is there.
  [[nodiscard]] std::string StringAt(std::string_view path) const;
  void Visit(JsonVisitor& visitor) const;

 private:
  struct Parser;
  std::shared_ptr<Parser> parser_;
};

absl::Status VisitJson(const std::string& text, JsonVisitor& visitor);

}  // namespace guard::kube
