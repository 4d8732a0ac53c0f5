// Applies the arguments of --set that name a key of the Ludwig config, or an argument of `ludwig hyperopt`.
#include "config/overrides.h"

#include "dialects/ludwig/sweep.h"
#include "document/document.h"
#include "document/words.h"

namespace trimtab::dialects::ludwig {
namespace {

// A feature that has one of these names cannot be reached by --set.
constexpr std::string_view kNativeSections =
    "limits resources executor search scheduler objective checkpoints env function inputs space repeat results_file";
constexpr std::string_view kFeatureTypes =
    "audio bag binary category category_distribution date h3 image number sequence set text timeseries vector";
constexpr std::string_view kParameters = "hyperopt.parameters.";
constexpr std::string_view kKeysOfSpaces = "space lower upper q base mean sd categories values";

// A parameter's name holds dots itself.
std::vector<std::string> keys_of_parameter(const std::string& path) {
  const std::size_t dot = path.rfind('.');
  if (dot != std::string::npos && is_listed(path.substr(dot + 1), kKeysOfSpaces))
    return {"hyperopt", "parameters", upgraded_path(path.substr(0, dot)), path.substr(dot + 1)};
  return {"hyperopt", "parameters", upgraded_path(path)};
}

bool names_config(const std::vector<std::string>& keys) {
  if (keys[0] == "defaults") return keys.size() > 1 && is_listed(keys[1], kFeatureTypes);
  return keys[0] == "hyperopt" || is_listed(keys[0], kSections) ||
         (keys.size() == 1 && (is_listed(keys[0], kDataArguments) || is_listed(keys[0], kOtherArguments)));
}

}  // namespace

Node* feature_of(Node& config, const std::string& path) {
  for (const char* list : {"input_features", "output_features"}) {
    Node* features = config.find(list);
    if (features == nullptr) continue;
    for (Node& feature : features->children) {
      const Node* name = given(&feature, "name");
      if (name != nullptr && (path + ".").starts_with(name->spelling + ".")) return &feature;
    }
  }
  return nullptr;
}

bool apply_own_override(Node& root, const std::string& assignment, Diagnostics& diagnostics) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) return false;
  const std::string path = upgraded_path(std::string(trim(assignment.substr(0, equals))));
  std::vector<std::string> keys =
      path.starts_with(kParameters) ? keys_of_parameter(path.substr(kParameters.size())) : split(path, '.');
  if (keys.empty()) return false;
  Node* parent = &root;
  if (!names_config(keys)) {
    parent = is_listed(keys[0], kNativeSections) ? nullptr : feature_of(root, path);
    const std::size_t length = parent != nullptr ? parent->find("name")->spelling.size() + 1 : path.size();
    if (length >= path.size()) return false;
    keys = split(path.substr(length), '.');
  }
  const Position at{.source = &diagnostics.add_source("", assignment)};
  const std::string text(trim(assignment.substr(equals + 1)));
  for (std::size_t index = 0; index + 1 < keys.size(); ++index) {
    Node* child = parent->find(keys[index]);
    if (child != nullptr && child->is_list()) {
      diagnostics.error(at, "'" + shortened(keys[index]) + "' is a list, and has no keys to set",
                        "set it as a whole; a feature's keys go by its name, as in NAME.encoder.type");
      return true;
    }
    if (child != nullptr && child->scalar.is_string()) child->set("type", Node(*child));
    parent = child != nullptr ? child : &parent->set(keys[index], empty_map(at));
  }
  const bool is_data = keys.size() == 1 && is_listed(path, kDataArguments) && !text.empty();
  parent->set(keys.back(), is_data ? config::path_argument(text, at) : read_argument(text, at));
  return true;
}

}  // namespace trimtab::dialects::ludwig
