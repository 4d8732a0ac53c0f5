#include "executors/kubernetes/kubectl.h"

#include <utility>

#include "core/error.h"
#include "core/json.h"
#include "executors/client_calls.h"

namespace trimtab::kubernetes {

// No --request-timeout: with that flag, kubectl in a pod no longer turns to the pod's service account.
os::Subprocess::Task kubectl_call(const Value& options, const std::vector<std::string>& arguments) {
  std::vector<std::string> argv = {"kubectl"};
  for (const std::string name : {"kubeconfig", "context", "namespace"}) {
    std::string text = options[name].string_or_empty();
    if (name == "kubeconfig" && text.starts_with("~/"))
      text.replace(0, 1, os::environment_variable("HOME").value_or("~"));
    if (!text.empty()) argv.push_back(("--" + name).append("=").append(text));
  }
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return {.program = {.argv = std::move(argv)}, .timeout = kClientTimeout};
}

bool is_refusal(const os::Captured& call) {
  if (mentions(call.errors, {"exceeded quota"})) return false;
  return program_is_missing(call) ||
         mentions(call.errors,
                  {"(Forbidden)", "(BadRequest)", "(NotFound)", "(Invalid)", " is invalid", "denied the request",
                   "no matches for kind", "doesn't have a resource type", "context was not found", "\" does not exist",
                   "error loading config file", "error: stat ", "unknown field"});
}

void ObjectSplitter::operator()(std::string_view text) {
  for (const char letter : text) {
    if (letter == '{' && !in_string_) ++depth_;
    if (depth_ > wanted_depth_ && (in_string_ || letter != ' ')) object_ += letter;
    if (in_string_) {
      in_string_ = escaped_ || letter != '"';
      escaped_ = !escaped_ && letter == '\\';
    } else if (letter == '"') {
      in_string_ = true;
    } else if (letter == '}' && depth_ > 0) {
      if (--depth_ != wanted_depth_) continue;
      Value object;
      try {
        object = parse_json(std::exchange(object_, {}));
      } catch (const FormatError&) {
        continue;
      }
      on_object_(object);
    }
  }
}

}  // namespace trimtab::kubernetes
