#include <fmt/core.h>

#include <algorithm>

#include "command/function_call.h"
#include "config/sweep_reader.h"
#include "os/file.h"

namespace trimtab::config {
namespace {

bool is_dotted_name(std::string_view text) {
  return std::ranges::all_of(split(text, '.'), [](const std::string& part) {
    const auto is_allowed = [](unsigned char byte) { return byte >= 0x80 || byte == '_' || std::isalnum(byte) != 0; };
    return !part.empty() && std::isdigit(static_cast<unsigned char>(part[0])) == 0 &&
           std::ranges::all_of(part, is_allowed);
  });
}

std::string read_target(const Node* node, const std::string& folder, const Spec& spec, Diagnostics& diagnostics) {
  const auto target = read_text(node, diagnostics);
  if (!target) return "";
  const std::size_t colon = target->rfind(':');
  const std::string module = target->substr(0, colon);
  const bool is_file = module.ends_with(".py") && module.find("${{") == std::string::npos;
  if (colon == std::string::npos || !is_dotted_name(target->substr(colon + 1)) ||
      !(is_file || is_dotted_name(module))) {
    refuse(*node, "MODULE:FUNCTION or FILE.py:FUNCTION", "write it like: train:main", diagnostics);
  } else if (is_file && spec.code.empty() && spec.workdir.empty() && !os::is_file(os::absolute_path(module, folder))) {
    diagnostics.missing(node->at, fmt::format("there is no file '{}'", shortened(module)),
                        "a relative path starts at " + folder);
  }
  return *target;
}

}  // namespace

void read_function(const Section& top, const std::string& folder, Spec& spec, Diagnostics& diagnostics) {
  const Node* node = top.require("function", "name it like: train:main");
  if (node == nullptr) return;
  if (top["command"] != nullptr)
    diagnostics.error(node->key_at, "'function' and 'command' both say what a trial runs", "keep one of the two");
  std::optional<std::string> python;
  if (node->is_map()) {
    const Section section(node, "sweep.function", diagnostics);
    python = read_text(section["python"], diagnostics);
    node = section.require("name", "write {name: train:main, python: .venv/bin/python}");
  }
  spec.command = {
      .words = {python.value_or("python3"), "-m", kCallerModule, read_target(node, folder, spec, diagnostics)}};
  if (const char* key = key_that_prevents_forking(spec)) {
    diagnostics.warn(top[key]->key_at,
                     fmt::format("each trial will import the function anew, since '{}' differs between trials", key),
                     "let the function take such values from its parameters, or from TRIMTAB_TRIAL_DIR");
  }
}

}  // namespace trimtab::config
