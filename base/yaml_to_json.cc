#include "base/yaml_to_json.h"

#include <absl/strings/ascii.h>
#include <yaml.h>

#include "base/text.h"

namespace base {
namespace {

Json PlainScalar(std::string_view text) {
  const std::string word = Lower(text);
  if (word == "true" || word == "yes" || word == "y" || word == "on") return true;
  if (word == "false" || word == "no" || word == "n" || word == "off") return false;
  const Json number = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return number.is_number() ? number : Json(text);
}

class Emitter {
 public:
  explicit Emitter(std::string& out) {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_width(&emitter_, -1);
    const auto append = +[](void* to, unsigned char* bytes, std::size_t size) {
      static_cast<std::string*>(to)->append(bytes, bytes + size);
      return 1;
    };
    yaml_emitter_set_output(&emitter_, append, &out);
  }
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  ~Emitter() { yaml_emitter_delete(&emitter_); }

  void Document(const Json& value) {
    Emit(yaml_stream_start_event_initialize, YAML_UTF8_ENCODING);
    Emit(yaml_document_start_event_initialize, nullptr, nullptr, nullptr, 1);
    Node(value);
    Emit(yaml_document_end_event_initialize, 1);
  }

 private:
  template <typename Initialize, typename... Arguments>
  void Emit(Initialize initialize, Arguments... arguments) {
    yaml_event_t event;
    if (initialize(&event, arguments...) == 0 || yaml_emitter_emit(&emitter_, &event) == 0)
      throw std::bad_alloc();
  }

  void Scalar(const std::string& text, bool quoted) {
    // JSON makes it valid UTF-8.
    const std::string valid = Json::parse(Dump(text));
    Emit(yaml_scalar_event_initialize, nullptr, nullptr,
         reinterpret_cast<const yaml_char_t*>(valid.data()), static_cast<int>(valid.size()), 1, 1,
         quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE);
  }

  // A string is quoted, so that a pod named "no" or "1e3" stays one. So is a key that needs it.
  void Node(const Json& value) {
    if (value.is_object()) {
      Emit(yaml_mapping_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE);
      for (const auto& [key, item] : value.items()) {
        Scalar(key, !absl::ascii_isalpha(static_cast<unsigned char>(key[0])) || key == "null" ||
                        !PlainScalar(key).is_string());
        Node(item);
      }
      Emit(yaml_mapping_end_event_initialize);
    } else if (value.is_array()) {
      Emit(yaml_sequence_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE);
      for (const Json& item : value) Node(item);
      Emit(yaml_sequence_end_event_initialize);
    } else {
      Scalar(value.is_string() ? value.get<std::string>() : value.dump(), value.is_string());
    }
  }

  yaml_emitter_t emitter_{};
};

}  // namespace

std::string ToYaml(const Json& value) {
  std::string text;
  Emitter(text).Document(value);
  text.pop_back();
  return text;
}

Json ToJson(const Yaml& value) {
  if (value.null()) return nullptr;
  if (value.scalar()) return value.quoted ? Json(value.text()) : PlainScalar(value.text());
  Json result = value.map() ? Json::object() : Json::array();
  for (std::size_t i = 0; i < value.items().size(); ++i) {
    (value.map() ? result[std::string(value.keys()[i].text())] : result[i]) =
        ToJson(value.items()[i]);
  }
  return result;
}

}  // namespace base
