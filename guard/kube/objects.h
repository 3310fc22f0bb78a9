// Picks fields out of the API's JSON.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "guard/kube/json_reader.h"

namespace guard::kube {

// Keeps the values at the given paths.
class Fields : public JsonVisitor {
 public:
  Fields(std::initializer_list<std::string_view> paths);
  void Value(std::string_view path, const std::string& value) override;
  // Empty if the document had none.
  const std::string& operator[](std::string_view path) const { return values_.at(path); }

 private:
  std::map<std::string_view, std::string> values_;
};

}  // namespace guard::kube
