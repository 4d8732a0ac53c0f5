#pragma once
#include <string>
#include <string_view>
#include <utility>

#include "exchange/json_list.h"

namespace trimtab {

// Joins small pieces of text, so that each does not cost a system call. The last of them need a `flush`.
class OutputBuffer {
 public:
  explicit OutputBuffer(TextSink sink) : sink_(std::move(sink)) {}

  void write(std::string_view text) {
    constexpr std::size_t kFullBytes = std::size_t{64} << 10;
    if (held_.append(text).size() >= kFullBytes) flush();
  }

  void flush() {
    sink_(held_);
    held_.clear();
  }

 private:
  TextSink sink_;
  std::string held_;
};

}  // namespace trimtab
