#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "os/file.h"

namespace trimtab::agent {

// An attempt's output in a file that never grows past a cap. Once it would, the file holds the first half of the
// cap, a line that says how much was cut, and then the latest output: between a quarter and a half of the cap.
// The file is made by the first output.
class TrialLog {
 public:
  // A cap of 0 means none.
  TrialLog(std::string path, std::int64_t cap_bytes);

  // Throws os::Error.
  void append(std::string_view text);

 private:
  void cut();

  std::string path_;
  std::int64_t cap_bytes_;
  os::File file_;
  std::int64_t size_ = 0;
  std::int64_t written_bytes_ = 0;  // cut ones included
};

}  // namespace trimtab::agent
