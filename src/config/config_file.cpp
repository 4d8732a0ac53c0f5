#include "config/config_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/changed_settings.h"
#include "config/dialect.h"
#include "config/overrides.h"
#include "config/pipeline_reader.h"
#include "config/sweep_reader.h"
#include "core/error.h"
#include "document/document.h"
#include "document/fields.h"
#include "document/user_files.h"
#include "document/yaml_writer.h"
#include "os/file.h"

namespace trimtab {
namespace config {
namespace {

// The file's top-level map. Throws InputError if there is none, since nothing more could be checked.
Node read_root(const std::string& path, Diagnostics& diagnostics) {
  std::optional<Node> root = read_document(path, read_named_file(path, "config file", kMostDocumentBytes), diagnostics);
  if (root && root->is_map()) return std::move(*root);
  if (root) {
    diagnostics.error(root->at,
                      root->is_null() ? "the file is empty"
                                      : fmt::format("a sweep is a YAML or JSON map of keys (found {})", found(*root)),
                      "it needs 'command', 'objective' and 'space'; `trimtab init` writes an example");
  }
  diagnostics.throw_if_errors();
  return {};
}

// A file, translated into trimtab's own format and with its overrides applied.
class NativeDocument {
 public:
  NativeDocument(const std::string& path, Dialects dialects, const std::vector<std::string>& overrides, Purpose purpose)
      : translation_{path, os::parent_path(os::absolute_path(path)), overrides}, root_(read_root(path, diagnostics_)) {
    const auto match = std::ranges::find_if(dialects, [this](const Dialect* one) { return one->recognizes(root_); });
    if (match != dialects.end()) {
      const Dialect* dialect = *match;
      format_ = dialect->name;
      if (purpose == Purpose::kCheck) diagnostics_.tolerate_missing();
      root_ = dialect->to_native(std::move(root_), translation_, diagnostics_);
      diagnostics_.throw_if_errors();
    }
    for (const std::string& assignment : translation_.overrides) {
      (is_pipeline(root_) ? apply_pipeline_override : apply_override)(root_, assignment, diagnostics_);
    }
    name_missing_paths(root_);
  }

  LoadedConfig read(const Schemas& schemas) {
    const std::string& folder = translation_.folder;
    const std::string file = os::absolute_path(translation_.path);
    if (is_pipeline(root_)) {
      Pipeline pipeline = read_pipeline(root_, folder, file_stem(file), schemas, diagnostics_);
      diagnostics_.throw_if_errors();
      return LoadedPipeline{std::move(pipeline), format_, folder, file, diagnostics_.warnings()};
    }
    Spec spec = read_sweep_file(root_, folder, file_stem(file), schemas, diagnostics_);
    diagnostics_.throw_if_errors();
    return LoadedSpec{std::move(spec), format_, folder, file, diagnostics_.warnings()};
  }

  LoadedConfig read_leniently(const Schemas& schemas) {
    diagnostics_.tolerate_missing();
    return read(schemas);
  }

  ConvertedConfig convert(const Schemas& schemas) {
    read_leniently(schemas);
    return {format_, write_yaml(root_), root_.value(), diagnostics_.warnings()};
  }

 private:
  Diagnostics diagnostics_;
  Translation translation_;
  std::string format_ = "trimtab";
  Node root_;
};

// Notes in each step how the command line departs from the file, which `written` was read from.
void compare_with_written(Pipeline& pipeline, const Pipeline& written, const Schemas& schemas) {
  for (Step& step : pipeline.steps) {
    const auto same = std::ranges::find(written.steps, step.name(), &Step::name);
    const Spec& spec = same != written.steps.end() ? same->spec : step.spec;
    for (const Input& input : spec.inputs) {
      if (!input.path.empty()) step.written_paths.push_back(input.path);
    }
    if (&spec != &step.spec) step.overrides = changed_settings(spec, step.spec, schemas);
  }
}

// The pipeline without any overrides. It has no steps if the file is valid only with them.
Pipeline read_as_written(const std::string& path, const Schemas& schemas) {
  try {
    LoadedConfig written = NativeDocument(path, schemas.dialects, {}, Purpose::kCheck).read_leniently(schemas);
    auto* loaded = std::get_if<LoadedPipeline>(&written);
    return loaded != nullptr ? std::move(loaded->pipeline) : Pipeline();
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace
}  // namespace config

LoadedConfig load_config(const std::string& path, const Schemas& schemas, const std::vector<std::string>& overrides,
                         Purpose purpose) {
  LoadedConfig loaded = config::NativeDocument(path, schemas.dialects, overrides, purpose).read(schemas);
  if (auto* steps = std::get_if<LoadedPipeline>(&loaded)) {
    config::compare_with_written(steps->pipeline,
                                 overrides.empty() ? Pipeline() : config::read_as_written(path, schemas), schemas);
  }
  return loaded;
}

ConvertedConfig convert_config(const std::string& path, const Schemas& schemas,
                               const std::vector<std::string>& overrides) {
  return config::NativeDocument(path, schemas.dialects, overrides, Purpose::kCheck).convert(schemas);
}

LoadedSpec load_spec(const std::string& path, const Schemas& schemas, const std::vector<std::string>& overrides) {
  LoadedConfig loaded = load_config(path, schemas, overrides);
  if (auto* sweep = std::get_if<LoadedSpec>(&loaded)) return std::move(*sweep);
  throw InputError(
      printable(fmt::format("{0} is a pipeline, not a single sweep: start it with `trimtab run {0}`", path)));
}

std::string sweep_name(const std::string& path, config::Dialects dialects) {
  Diagnostics diagnostics;
  const Node root = config::read_root(path, diagnostics);
  for (const config::Dialect* dialect : dialects) {
    if (dialect->name_in == nullptr || !dialect->recognizes(root)) continue;
    const std::string name = dialect->name_in(root);
    return config::name_for_folder(name.empty() ? file_stem(path) : name);
  }
  return config::read_name(root, file_stem(path), diagnostics);
}

}  // namespace trimtab
