// libyaml's parser, for as long as the object lasts.
#pragma once

#include <yaml.h>

#include <new>
#include <string_view>

namespace base {

struct LibyamlParser : yaml_parser_t {
  explicit LibyamlParser(std::string_view text) : yaml_parser_t() {
    if (yaml_parser_initialize(this) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(
        this, reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data()), text.size());
  }
  LibyamlParser(const LibyamlParser&) = delete;
  LibyamlParser& operator=(const LibyamlParser&) = delete;
  ~LibyamlParser() { yaml_parser_delete(this); }
};

}  // namespace base
