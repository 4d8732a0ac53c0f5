#pragma once
#include <functional>
#include <string_view>

#include "core/value.h"

namespace trimtab {

// Takes a long text piece by piece. No piece ends within a character.
using TextSink = std::function<void(std::string_view)>;

// Writes what `to_json` gives for a list, without holding the list.
class JsonListWriter {
 public:
  JsonListWriter(TextSink write, int indent) : write_(std::move(write)), indent_(indent) {}

  void add(Value item);
  void close();

 private:
  TextSink write_;
  int indent_;
  bool is_empty_ = true;
};

}  // namespace trimtab
