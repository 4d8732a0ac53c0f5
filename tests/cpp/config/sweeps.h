#pragma once
#include <gtest/gtest.h>

#include <ostream>
#include <string>
#include <vector>

#include "config/load.h"
#include "config/schemas.h"
#include "core/error.h"
#include "core/json.h"
#include "os/file.h"
#include "os/temp_dir.h"

namespace trimtab {

inline void PrintTo(const Value& value, std::ostream* out) { *out << to_json(value); }

// The message of the InputError that `action` throws, or nothing.
template <typename Action>
std::string refusal_of(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

inline testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
}

// A folder in which sweeps are written and loaded.
class Sweeps {
 public:
  [[nodiscard]] const std::string& folder() const { return folder_.path(); }

  std::string write(const std::string& name, const std::string& text) const {
    const std::string path = folder() + "/" + name;
    os::make_directories(os::parent_path(path));
    os::write_file(path, text);
    return path;
  }

  LoadedSpec load_exactly(const std::string& text, const std::vector<std::string>& overrides = {}) const {
    return load_spec(write("sweep.yaml", text), test_schemas(), overrides);
  }

  // Adds the required keys that `text` lacks, below it.
  LoadedSpec load(const std::string& text, const std::vector<std::string>& overrides = {}) const {
    std::string whole = text + "\n";
    for (const std::string line : {"command: train", "objective: {metric: loss, goal: minimize}",
                                   "space: {lr: {type: float, low: 0, high: 1}, opt: [adam, sgd]}"}) {
      if (("\n" + text).find("\n" + line.substr(0, line.find(' '))) == std::string::npos) whole += line + "\n";
    }
    return load_exactly(whole, overrides);
  }

  [[nodiscard]] std::string errors(const std::string& text) const {
    return refusal_of([&] { load(text); });
  }

 private:
  TempDir folder_;
};

}  // namespace trimtab
