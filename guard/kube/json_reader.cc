#include "guard/kube/json_reader.h"

#include <simdjson.h>

namespace guard::kube {
namespace {

namespace dom = simdjson::dom;

class Walker {
 public:
  explicit Walker(JsonVisitor& visitor) : visitor_(visitor) {}

  void Walk(dom::element element) {
    switch (element.type()) {
      case dom::element_type::OBJECT:
        if (visitor_.Wants(path_)) WalkObject(element.get_object().value_unsafe());
        return;
      case dom::element_type::ARRAY:
        if (!visitor_.Wants(path_)) return;
        for (const dom::element item : dom::array(element)) Walk(item);
        return;
      case dom::element_type::STRING:
        return visitor_.Value(path_, value_.assign(element.get_string().value_unsafe()));
      case dom::element_type::INT64:
        return visitor_.Value(path_, std::to_string(element.get_int64().value_unsafe()));
      case dom::element_type::BOOL:
        return visitor_.Value(path_, element.get_bool().value_unsafe() ? "true" : "false");
      default:
        return;
    }
  }

 private:
  void WalkObject(dom::object object) {
    const std::size_t length = path_.size();
    for (const auto& [key, value] : object) {
      path_.push_back('/');
      path_.append(key);
      Walk(value);
      path_.resize(length);
    }
    visitor_.EndObject(path_);
  }

  JsonVisitor& visitor_;
  std::string path_;
  std::string value_;
};

}  // namespace

struct JsonReader::Parser : dom::parser {};

JsonReader::JsonReader() : parser_(std::make_shared<Parser>()) {}

absl::Status JsonReader::Parse(const std::string& text) {
  // Go's limit, so that nothing that a tenant can store makes a list unreadable.
  constexpr std::size_t kMaxDepth = 10'010;
  if (parser_->allocate(std::max(text.size(), parser_->capacity()), kMaxDepth) !=
          simdjson::SUCCESS ||
      parser_->parse(text).error() != simdjson::SUCCESS) {
    return absl::DataLossError("the response is incomplete or is not valid JSON");
  }
  return absl::OkStatus();
}

std::string JsonReader::StringAt(std::string_view path) const {
  std::string_view value;
  return std::string(parser_->doc.root().at_pointer(path).get(value) == simdjson::SUCCESS ? value
                                                                                          : "");
}

void JsonReader::Visit(JsonVisitor& visitor) const { Walker(visitor).Walk(parser_->doc.root()); }

absl::Status VisitJson(const std::string& text, JsonVisitor& visitor) {
  JsonReader reader;
  RETURN_IF_ERROR(reader.Parse(text));
  reader.Visit(visitor);
  return absl::OkStatus();
}

}  // namespace guard::kube
