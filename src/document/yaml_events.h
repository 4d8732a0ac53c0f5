#pragma once
#include <yaml.h>

#include <new>
#include <string>
#include <string_view>

namespace trimtab {

// Owns libyaml's parser and its current event. The text must outlive this object.
struct YamlEvents {
  explicit YamlEvents(std::string_view text) {
    if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
    yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  YamlEvents(const YamlEvents&) = delete;
  YamlEvents& operator=(const YamlEvents&) = delete;
  ~YamlEvents() {
    yaml_event_delete(&event);
    yaml_parser_delete(&parser);
  }

  // Moves to the next event. False at a syntax error, which `parser` then describes.
  bool next() {
    yaml_event_delete(&event);
    return yaml_parser_parse(&parser, &event) != 0;
  }

  yaml_parser_t parser{};
  yaml_event_t event{};
};

inline std::string text_of(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

}  // namespace trimtab
