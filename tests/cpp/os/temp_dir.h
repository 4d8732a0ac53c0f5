#pragma once
#include <cstdlib>
#include <string>

#include "os/file.h"
#include "os/process.h"

namespace trimtab {

// A fresh folder for one test, removed with all that is in it.
class TempDir {
 public:
  TempDir() : path_(os::environment_variable("TMPDIR").value_or("/tmp") + "/trimtab-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) os::fail("make", path_);
    path_ = os::real_path(path_);
  }
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir() { os::remove_tree(path_); }  // NOLINT(bugprone-exception-escape): litter should fail the test

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace trimtab
