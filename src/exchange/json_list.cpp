#include "exchange/json_list.h"

#include "core/json.h"

namespace trimtab {

void JsonListWriter::add(Value item) {
  Value alone = Value::list();
  alone.push(std::move(item));
  std::string text = to_json(alone, indent_);
  text.resize(text.size() - (indent_ > 0 ? 2 : 1));
  if (!is_empty_) text.front() = ',';
  is_empty_ = false;
  write_(text);
}

void JsonListWriter::close() {
  if (is_empty_) return write_("[]");
  write_(indent_ > 0 ? "\n]" : "]");
}

}  // namespace trimtab
