#include <algorithm>

#include "base/json.h"
#include "base/yaml_events.h"

namespace base {
namespace {

// The parser gives no positions, so this steps over each token that it has accepted.
class JsonEvents final : public nlohmann::json_sax<Json> {
 public:
  JsonEvents(std::string_view text, YamlHandler handle) : text_(text), handle_(handle) {}

  bool Run() {
    do {
      if (!Json::sax_parse(text_.substr(at_), this, Json::input_format_t::json, /*strict=*/false))
        return false;
    } while (text_.find_first_not_of(" \t\r\n", at_) != std::string_view::npos);
    return true;
  }

  bool null() override { return Scalar(nullptr, /*is_null=*/true); }
  bool boolean(bool /*value*/) override { return Scalar(nullptr); }
  bool number_integer(std::int64_t /*value*/) override { return Scalar(nullptr); }
  bool number_unsigned(std::uint64_t /*value*/) override { return Scalar(nullptr); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return Scalar(nullptr);
  }
  bool string(std::string& value) override { return Scalar(&value); }
  bool key(std::string& value) override { return Scalar(&value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return Open(Yaml::Type::kMap); }
  bool start_array(std::size_t /*size*/) override {
    return depth_ > 0 && Open(Yaml::Type::kSequence);
  }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*why*/) override {
    return false;
  }

 private:
  Yaml NextToken() {
    const std::size_t start =
        depth_ == 0 ? text_.find('{', at_) : text_.find_first_not_of(" \t\r\n,:", at_);
    for (; at_ < start; ++at_)
      line_ += text_[at_] == '\n' || (text_[at_] == '\r' && text_[at_ + 1] != '\n') ? 1 : 0;
    ++at_;
    return Yaml{.line = line_};
  }

  bool Open(Yaml::Type type) {
    Yaml node = NextToken();
    node.type = type;
    node.flow = true;
    ++depth_;
    handle_({YamlEvent::Kind::kNode, node});
    return true;
  }

  bool Close() {
    handle_({YamlEvent::Kind::kEnd, NextToken()});
    --depth_;
    return true;
  }

  // `value` is null unless it is a string.
  bool Scalar(const std::string* value, bool is_null = false) {
    if (depth_ == 0) return false;
    Yaml node = NextToken();
    const auto begin = static_cast<std::uint32_t>(at_ - 1);
    node.quoted = value != nullptr;
    if (node.quoted) {
      for (; text_[at_] != '"'; ++at_) at_ += text_[at_] == '\\' ? 1U : 0U;
      ++at_;
    } else {
      at_ = std::min(text_.find_first_of(" \t\r\n,]}", at_), text_.size());
    }
    if (!is_null)
      node.SetText(value != nullptr ? std::string_view(*value) : text_.substr(begin, at_ - begin));
    handle_({YamlEvent::Kind::kNode, node, "", {begin, static_cast<std::uint32_t>(at_)}});
    return true;
  }

  std::string_view text_;
  YamlHandler handle_;
  std::size_t at_ = 0;
  int line_ = 1;
  int depth_ = 0;
};

}  // namespace

bool ReadJsonEvents(std::string_view text, YamlHandler handle) {
  return JsonEvents(text, handle).Run();
}

}  // namespace base
