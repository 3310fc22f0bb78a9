#include "base/plain_text.h"

#include <absl/strings/str_replace.h>

#include "base/libyaml.h"

// libyaml's decoder, which it exports but does not declare. iconv needs modules that a static
// program lacks.
extern "C" int yaml_parser_update_buffer(yaml_parser_t* parser, std::size_t length);  // NOLINT

namespace base {

std::string PlainText(std::string_view bytes) {
  LibyamlParser parser(bytes);
  std::string text;
  // It refuses a zero byte, and ends the text with one.
  while (!text.ends_with('\0') && yaml_parser_update_buffer(&parser, 1) != 0) {
    text.append(parser.buffer.pointer, parser.buffer.last);
    parser.buffer.pointer = parser.buffer.last;
    parser.unread = 0;
  }
  if (text.ends_with('\0')) bytes = {text.data(), text.size() - 1};
  return absl::StrReplaceAll({bytes.data(), bytes.size()}, {{"\r\n", "\n"}, {"\r", "\n"}});
}

}  // namespace base
