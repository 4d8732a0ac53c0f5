#include "dialects/nni/nni.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/load.h"
#include "core/config_keys.h"
#include "core/error.h"
#include "core/front_end.h"
#include "core/json.h"
#include "dialects/nni/services.h"
#include "dialects/nni/space.h"
#include "dialects/nni/yaml11.h"
#include "document/document.h"
#include "document/fields.h"
#include "document/user_files.h"
#include "os/file.h"

namespace trimtab::dialects::nni {
namespace {

bool has_any(const Node& root, std::string_view folded_names) {
  return std::ranges::any_of(root.children, [&](const Node& one) { return is_listed(folded(one.key), folded_names); });
}

bool is_lone_space(const Node& root) {
  return is_space(root) && !has_any(root, "trainingservice trainingserviceplatform trialcommand");
}

// A file that is JSON is read as such, in which 1e-7 is a number, and any other as YAML 1.1.
void type_scalars(Node& root) {
  try {
    if (root.at.source != nullptr) parse_json(root.at.source->text);
  } catch (const FormatError&) {
    retype_as_yaml11(root);
  }
}

// Nullopt, and an error, when the file cannot be read.
std::optional<Node> read_space_file(const Node& setting, Translator& translator) {
  const auto given = read_text(&setting, translator.diagnostics);
  Diagnostics own;
  const auto path = Translator{translator.translation, own}.path(given ? &setting : nullptr);
  if (!path) return std::nullopt;
  const auto text = try_read_document_file(os::absolute_path(*path, translator.translation.folder));
  if (!text) {
    refuse(setting, "a file that can be read", "a relative path starts at " + translator.translation.folder,
           translator.diagnostics);
    return std::nullopt;
  }
  const std::string folder = os::parent_path(translator.translation.path);
  auto space = read_document(folder == "." || path->starts_with('/') ? *path : folder + "/" + *path, *text,
                             translator.diagnostics);
  if (!space) return std::nullopt;
  type_scalars(*space);
  name_paths(*space);
  return space;
}

std::optional<Node> read_space(Fields& top, Translator& translator) {
  const Node* file = top.take("searchSpaceFile", "searchSpacePath");
  const Node* written = top.take("searchSpace");
  std::optional<Node> space;
  if (file != nullptr) {
    if (written != nullptr) translator.ineffective.push_back(written);
    space = read_space_file(*file, translator);
  } else if (written != nullptr) {
    space = *written;
  } else {
    top.require("searchSpaceFile", "searchSpacePath",
                "name the file with the search space, or write it under 'searchSpace'");
  }
  if (space && !space->is_map()) {
    translator.diagnostics.error(space->at,
                                 fmt::format("a search space is a map of parameters (found {})", found(*space)),
                                 "write it like {lr: {_type: uniform, _value: [0, 1]}}");
    return std::nullopt;
  }
  return space;
}

// Reports a config for more than hyperparameter tuning. The rest of such a file would only add confusing errors.
bool is_in_scope(const Node& root, Diagnostics& diagnostics) {
  const std::size_t before = diagnostics.error_count();
  const auto refuse_if_set = [&](std::string_view names, std::string_view what, const char* hint) {
    for (const std::string& name : split(names, ' ')) {
      const Node* node = find_folded(root, name);
      if (node == nullptr || node->scalar == false || node->scalar == 0 || folded(node->spelling) == "hpo") continue;
      diagnostics.error(node->key_at, fmt::format("'{}' asks for {}, which trimtab does not do", node->key, what),
                        hint);
    }
  };
  constexpr const char* kOnlyTuning = "trimtab takes over NNI's hyperparameter tuning only";
  const Node* type = find_folded(root, "experimenttype");
  const bool compresses = type != nullptr && folded(type->spelling).starts_with("compress");
  refuse_if_set("experimenttype", compresses ? "model compression" : "architecture search", kOnlyTuning);
  refuse_if_set("executionengine modelformat", "architecture search", kOnlyTuning);
  refuse_if_set("pruner quantizer configlist autocompressmodulefilepath", "model compression", kOnlyTuning);
  refuse_if_set(
      "useannotation", "a search space in the code's comments (annotation)",
      "NNI 3.0 dropped that too: write the space into a file, and call nni.get_next_parameter() in the script");
  refuse_if_set("multiphase", "several parameter sets in one trial (multi-phase)",
                "NNI dropped that too: remove the key, and have the script run one set");
  return diagnostics.error_count() == before;
}

Value written_duration(std::optional<std::int64_t> seconds) {
  if (!seconds) return {};
  if (*seconds % 60 != 0) return fmt::format("{}s", *seconds);
  return *seconds % 3600 == 0 ? fmt::format("{}h", *seconds / 3600) : fmt::format("{}m", *seconds / 60);
}

void translate_limits(Fields& top, Translator& translator) {
  const Node* trials = top.take("maxTrialNumber", "maxTrialNum");
  translator.put("limits.trials", trials != nullptr ? Value(translator.integer(trials, 1)) : "none",
                 trials != nullptr ? *trials : *top.node());
  if (const Node* node =
          top.require("trialConcurrency", "", "say how many trials run at once, as in trialConcurrency: 1"))
    translator.put("limits.concurrency", translator.integer(node, 1), *node);
  if (const Node* node = top.take("maxExperimentDuration", "maxExecDuration")) {
    translator.put("limits.time", written_duration(translator.duration(node)), *node);
    translator.put("limits.drain", true, *node);
  }
  if (const Node* node = top.take("maxTrialDuration"))
    translator.put("limits.trial_time", written_duration(translator.duration(node)), *node);
}

// NNI names its folders by ids, so its users have had no need to quote them.
void warn_of_unquoted_folders(const Node& name, Translator& translator) {
  const Node* command = translator.native.find("command");
  if (command == nullptr || trim(name.spelling).find(' ') == std::string::npos) return;
  const std::string& line = command->is_list() ? command->children.back().spelling : command->spelling;
  const bool names_folder =
      line.find("NNI_OUTPUT_DIR") != std::string::npos || line.find("NNI_SYS_DIR") != std::string::npos;
  if (!names_folder || line.find('"') != std::string::npos) return;
  translator.diagnostics.warn(name.at, "under `trimtab run` this name, with its space, is part of the trials' folders",
                              R"(write "$NNI_OUTPUT_DIR" in quotes in the command, or give --dir)");
}

void translate_lone_space(Node& root, Translator& translator) {
  type_scalars(root);
  warn_of_numeric_texts(root, translator.diagnostics);
  translator.diagnostics.missing(root.at, "this is a search space alone, with no command to run",
                                 "name it as 'searchSpaceFile' in a config, and run that");
  translator.put("command", "python3 trial.py", root);
  translator.put("objective", Value::map({{"metric", kDefaultMetric}, {"goal", "maximize"}}), root);
  translator.native.set("space", translate_space(root, translator.diagnostics));
}

std::string nni_name(const Node& root) {
  const Node* name = find_folded(root, "experimentname");
  return name != nullptr ? std::string(trim(name->spelling)) : "";
}

void translate_config(Node& root, Translator& translator) {
  type_scalars(root);
  if (!is_in_scope(root, translator.diagnostics)) return;
  Fields top(&root, translator);
  const Node* name = top.take("experimentName");
  if (name != nullptr && !nni_name(root).empty())
    translator.put("name", config::name_for_folder(nni_name(root)), *name);
  const std::optional<Node> space = read_space(top, translator);
  if (space) warn_of_numeric_texts(*space, translator.diagnostics);
  translator.space = space ? &*space : nullptr;
  translate_algorithms(top, translator);
  translator.space = nullptr;
  translate_limits(top, translator);
  translate_services(top, translator);
  // NNI judges a `preCommand` by its last status. A command of several parts has become a list, which is not strict.
  if (translator.native.find("setup") != nullptr) translator.put("strict_shell", false, root);
  if (name != nullptr) warn_of_unquoted_folders(*name, translator);
  for (const char* settled : {"experimentType", "useAnnotation", "multiPhase"}) top.take(settled);
  top.ignore("nniManagerIp debug logLevel");
  top.ignore(translator.is_v1 ? "authorName description multiThread versionCheck logCollection" : "");
  if (const Node* folder = top.take("experimentWorkingDirectory", "logDir");
      folder != nullptr && front_end() != FrontEnd::kOtherCommandLine) {
    translator.diagnostics.warn(folder->key_at,
                                fmt::format("'{}' counts only for `trimtab nnictl create`", folder->path),
                                "for `trimtab run`, give --dir");
  }
  top.finish();
  translator.warn_of_ineffective_settings();
}

bool is_nni(const Node& root) {
  if (has_any(root, "trainingservice trainingserviceplatform") || is_space(root)) return true;
  if (has_any(root, "command space steps jobs")) return false;
  return has_any(
      root, "trialcommand trialconcurrency searchspacefile searchspacepath tuner advisor pruner quantizer configlist");
}

Node nni_to_native(Node root, config::Translation& translation, Diagnostics& diagnostics) {
  diagnostics.tolerate_repeated_keys();
  name_paths(root);
  Translator translator{translation, diagnostics, root.find("trainingServicePlatform") != nullptr, empty_map(root.at)};
  (is_lone_space(root) ? translate_lone_space : translate_config)(root, translator);
  translator.put("metrics.nni", true, root);
  const std::vector<std::string> order = config_key("sweep").key_names();
  std::ranges::stable_sort(translator.native.children, {},
                           [&](const Node& key) { return std::ranges::find(order, key.key); });
  return std::move(translator.native);
}

}  // namespace

const config::Dialect kDialect{"nni", is_nni, nni_to_native, nni_name};

}  // namespace trimtab::dialects::nni

namespace trimtab::config {

std::string nni_working_directory(const std::string& config_path) {
  Diagnostics ignored;
  const Node root = read_document(config_path, read_named_file(config_path, "config file", kMostDocumentBytes), ignored)
                        .value_or(Node());
  const Node* folder = dialects::nni::find_folded(
      root, root.find("trainingServicePlatform") != nullptr ? "logdir" : "experimentworkingdirectory");
  return folder != nullptr ? folder->spelling : "";
}

Value read_nni_space_file(const std::string& path) {
  Diagnostics diagnostics;
  diagnostics.tolerate_repeated_keys();
  Node space =
      read_document(path, read_named_file(path, "search space", kMostDocumentBytes), diagnostics).value_or(Node());
  diagnostics.throw_if_errors();
  dialects::nni::type_scalars(space);
  return space.value();
}

}  // namespace trimtab::config
