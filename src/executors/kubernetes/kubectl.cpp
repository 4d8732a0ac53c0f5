#include "executors/kubernetes/kubectl.h"

#include <cmath>
#include <utility>

#include "core/error.h"
#include "core/json.h"
#include "core/text.h"
#include "executors/client_calls.h"

namespace trimtab::kubernetes {

namespace {

std::string with_home(std::string path) {
  if (path.starts_with("~/")) path.replace(0, 1, os::environment_variable("HOME").value_or("~"));
  return path;
}

}  // namespace

// No --request-timeout: with that flag, kubectl in a pod no longer turns to the pod's service account.
os::Subprocess::Task kubectl_call(const Value& options, const std::vector<std::string>& arguments) {
  std::vector<std::string> argv = {"kubectl"};
  for (const std::string name : {"kubeconfig", "context", "namespace"}) {
    const std::string text = options[name].string_or_empty();
    if (!text.empty()) argv.push_back(("--" + name).append("=").append(name == "kubeconfig" ? with_home(text) : text));
  }
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return {.program = {.argv = std::move(argv)}, .timeout = kClientTimeout};
}

std::vector<std::string> kubeconfig_files(const Value& options) {
  if (const std::string named = options["kubeconfig"].string_or_empty(); !named.empty()) return {with_home(named)};
  const std::string listed = os::environment_variable("KUBECONFIG").value_or("");
  return listed.empty() ? std::vector{with_home("~/.kube/config")} : split(listed, ':');
}

std::string security_warning(const os::ProgramResult& call) {
  const std::size_t at = call.errors.find("would violate PodSecurity");
  return at == std::string::npos ? "" : call.errors.substr(at, call.errors.find('\n', at) - at);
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

std::optional<double> parse_quantity(std::string_view text) {
  if (text.size() < 2) return parse_number(text);
  const bool is_binary = text.ends_with('i');
  const std::size_t digits = text.size() - (is_binary ? 2 : 1);
  const std::size_t prefix = std::string_view(is_binary ? "KMGTPE" : "kMGTPE").find(text[digits]);
  const bool is_milli = text.ends_with('m');
  if (prefix == std::string_view::npos && !is_milli) return parse_number(text);
  const auto number = parse_number(text.substr(0, digits));
  if (!number) return std::nullopt;
  return is_milli ? *number / 1000 : *number * std::pow(is_binary ? 1024 : 1000, static_cast<double>(prefix + 1));
}

}  // namespace trimtab::kubernetes
