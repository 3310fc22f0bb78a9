// A file's bytes as text, for what is read without a YAML parser.
#pragma once

#include <string>
#include <string_view>

namespace base {

// UTF-8 or UTF-16, as UTF-8 with no byte-order mark and with LF at each line's end. Bytes that are
// not such text keep their encoding.
std::string PlainText(std::string_view bytes);

}  // namespace base
