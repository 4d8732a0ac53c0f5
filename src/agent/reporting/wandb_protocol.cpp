#include "agent/reporting/wandb_protocol.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "agent/process/trial_setup.h"
#include "agent/protocol/home.h"
#include "agent/reporting/sdk_files.h"
#include "core/error.h"
#include "core/json.h"
#include "core/layout.h"
#include "core/unicode.h"
#include "os/file.h"

namespace trimtab::agent {
namespace {

// Only trials that use this protocol are shown the hook.
constexpr const char* kWandbHookFolder = "agent/python-wandb";

std::string wandb_summary_file(AttemptKey key) { return home::work(key) + "/wandb-summary.jsonl"; }

// The package opens its file in the locale's encoding, so all but ASCII is escaped.
std::string yaml_text(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const int point = take_code_point(text);
    if (point >= ' ' && point <= '~' && point != '"' && point != '\\') {
      quoted.push_back(static_cast<char>(point));
    } else {
      quoted += fmt::format("\\U{:08x}", point < 0 ? 0xFFFD : point);
    }
  }
  return quoted + '"';
}

// PyYAML takes 1e-05 for text: a float needs a point.
std::string yaml_float(double number) {
  if (std::isnan(number)) return ".nan";
  if (std::isinf(number)) return number > 0 ? ".inf" : "-.inf";
  std::string text = fmt::format("{}", number);
  return text.find('.') != std::string::npos ? text : text.insert(std::min(text.find('e'), text.size()), ".0");
}

std::string yaml_value(const Value& value) {
  std::vector<std::string> parts;
  if (value.is_map()) {
    for (const auto& [key, member] : value.as_map()) parts.push_back(yaml_text(key) + ": " + yaml_value(member));
    return "{" + join(parts, ", ") + "}";
  }
  if (value.is_list()) {
    for (const Value& item : value.as_list()) parts.push_back(yaml_value(item));
    return "[" + join(parts, ", ") + "]";
  }
  if (value.is_string()) return yaml_text(value.as_string());
  return value.type() == Value::Type::kFloat ? yaml_float(value.as_number()) : to_json(value);
}

std::string wandb_config_text(const Params& params) {
  std::string text = "wandb_version: 1\n";
  for (const auto& [name, value] : params.members())
    text += fmt::format("{}: {{value: {}}}\n", yaml_text(name), yaml_value(value));
  return text;
}

}  // namespace

void WandbProtocol::prepare(Launch& launch, std::vector<std::string>& inherited) {
  const Protocol& protocol = *std::ranges::find(all_protocols(), "wandb", &Protocol::name);
  const std::string home_dir = os::current_directory();
  const std::string file(protocol.params_file);
  needs_reports_ = key_.rank == 0 && launch.metric_patterns.empty() && !launch.decisive_metrics.empty() &&
                   !launch.decisive_metrics.front().empty();
  os::make_directories(home::work(key_));
  for (const SourceFile& source : wandb_hook_sources()) install_source(kWandbHookFolder, source);
  launch.files.push_back({file, wandb_config_text(launch.params)});
  launch.env.push_back({std::string(protocol.params_variable), layout::trial_dir(home_dir, key_.trial) + "/" + file});
  launch.env_defaults.push_back({"WANDB_ERROR_REPORTING", "false"});

  if (home_dir.find(':') != std::string::npos)
    throw InputError("wandb's calls cannot be followed from a folder whose path has a colon: " + home_dir);
  // Another protocol may have set the variable already, and the last entry prevails.
  const auto set = std::ranges::find(launch.env.rbegin(), launch.env.rend(), "PYTHONPATH", &NamedText::name);
  const std::string others = set != launch.env.rend() ? set->text : find_variable(inherited, "PYTHONPATH").value_or("");
  launch.env.push_back({"PYTHONPATH", home_dir + "/" + kWandbHookFolder + (others.empty() ? "" : ":") + others});
}

void WandbProtocol::finish() {
  const bool has_seen_init = os::is_file(wandb_summary_file(key_));
  report_wandb_summary(key_);
  if (!needs_reports_ || has_seen_init || os::File::open_to_read(home::metrics(key_)).size() > 0) return;
  const char* remark =
      "no call of wandb.log was seen. If the script made one, keep the PYTHONPATH that the trial is given, as in "
      "PYTHONPATH=$PYTHONPATH:src, and run Python without -I or -E";
  append_to_metrics(key_, to_json(Value::map({{"_left_out", remark}})) + "\n");
}

void report_wandb_summary(AttemptKey key) {
  const auto entries = os::try_read_file(wandb_summary_file(key));
  if (!entries) return;
  Value summary = Value::map();
  for (const std::string& line : split(*entries, '\n')) {
    try {
      const Value entry = parse_json(line);
      for (const auto& [name, value] : entry.members()) summary.set(name, value);
    } catch (const FormatError&) {
      continue;  // the end of the file, or an entry that a kill has torn
    }
  }
  std::erase_if(summary.as_map(), [](const Member& entry) { return entry.value.is_null(); });
  if (!summary.members().empty()) {
    summary.set("_final", true);
    append_to_metrics(key, to_program_json(summary) + "\n");
  }
  os::remove_tree(wandb_summary_file(key));
}

}  // namespace trimtab::agent
