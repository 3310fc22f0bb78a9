#include "guard/kube/json_stream.h"

#include <vector>

#include "base/json.h"

namespace guard::kube {
namespace {

using base::Json;

class PathTracker final : public nlohmann::json_sax<Json> {
 public:
  explicit PathTracker(JsonVisitor& visitor) : visitor_(visitor) {}

  bool null() override { return true; }
  bool boolean(bool value) override { return Emit(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return Emit(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return Emit(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return Emit(text); }
  bool string(string_t& value) override { return Emit(value); }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_array(std::size_t /*size*/) override { return true; }
  bool end_array() override { return true; }

  bool start_object(std::size_t /*size*/) override {
    objects_.push_back(path_.size());
    return objects_.size() <= kMaxDepth;
  }
  bool key(string_t& key) override {
    path_.resize(objects_.back());
    path_.append("/").append(key);
    return true;
  }
  bool end_object() override {
    path_.resize(objects_.back());
    objects_.pop_back();
    visitor_.EndObject(path_);
    return true;
  }

  // The library's message quotes the input, which may hold a secret.
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  // Go's limit, so that nothing a tenant can store makes the node's pods unreadable.
  static constexpr std::size_t kMaxDepth = 10'010;

  bool Emit(const std::string& value) {
    visitor_.Value(path_, value);
    return true;
  }

  JsonVisitor& visitor_;
  std::string path_;
  std::vector<std::size_t> objects_;  // The path's length at each open object.
};

}  // namespace

absl::Status VisitJson(std::istream& stream, JsonVisitor& visitor) {
  PathTracker tracker(visitor);
  if (Json::sax_parse(stream, &tracker, Json::input_format_t::json, /*strict=*/false)) {
    return absl::OkStatus();
  }
  return absl::DataLossError("the response is incomplete or is not valid JSON");
}

}  // namespace guard::kube
