#pragma once
// Calling the user's kubectl, and reading what it prints.
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"
#include "os/subprocess.h"

namespace trimtab::kubernetes {

// With the kubeconfig, context and namespace that the executor's options name.
os::Subprocess::Task kubectl_call(const Value& options, const std::vector<std::string>& arguments);

// The files from which such a call takes its settings.
std::vector<std::string> kubeconfig_files(const Value& options);

// What Pod Security said of a workload's template when it was created. It says so whether or not it will refuse the
// pod.
std::string security_warning(const os::ProgramResult& call);

// Finds the objects in a stream of JSON, however it is cut and indented, and holds only one at a time.
class ObjectSplitter {
 public:
  // With a `depth` of 0 the outermost objects count, and with 1 those within them, such as the items of a list.
  ObjectSplitter(int depth, std::function<void(const Value&)> on_object)
      : wanted_depth_(depth), on_object_(std::move(on_object)) {}

  // Passes over an object that is not valid JSON.
  void operator()(std::string_view text);

 private:
  int wanted_depth_;
  std::function<void(const Value&)> on_object_;
  std::string object_;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

// An amount as Kubernetes spells it: "500m", "2", "1e9", "1.5Gi". Nullopt for any other text.
std::optional<double> parse_quantity(std::string_view text);

}  // namespace trimtab::kubernetes
