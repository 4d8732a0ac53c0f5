#include "config/paths.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "config/fields.h"
#include "core/error.h"
#include "os/file.h"

namespace trimtab::config {
namespace {

// "did you mean 'x'?" for the nearest name in the folder of a missing path, or nothing.
std::string suggest_neighbour(const std::string& path, const std::string& folder) {
  const std::string absolute = os::absolute_path(path, folder);
  try {
    const auto meant = closest_word(os::file_name(absolute), os::list_directory(os::parent_path(absolute)));
    return meant ? fmt::format("did you mean '{}{}'?", path.substr(0, path.rfind('/') + 1), *meant) : "";
  } catch (const os::Error&) {
    return "";
  }
}

}  // namespace

bool is_address(std::string_view text) {
  return text.find("://") != std::string_view::npos || text.starts_with("azureml:");
}

std::optional<std::string> read_path(const Node* node, const std::string& folder, Diagnostics& diagnostics) {
  auto path = read_text(node, diagnostics);
  if (!path) return std::nullopt;
  const char* home = std::getenv("HOME");
  if (home != nullptr && path->starts_with("~/")) path->replace(0, 1, home);
  if (!path->empty() && os::exists(os::absolute_path(*path, folder))) return path;
  if (is_address(*path)) {
    diagnostics.missing(
        node->at, fmt::format("'{}' is an address, which trimtab never contacts (found {})", node->path, found(*node)),
        fmt::format("download it first, then write its path here or add --set {}=PATH", node->path));
    return path;
  }
  std::string hint = path->empty() ? "" : suggest_neighbour(*path, folder);
  if (path->find('$') != std::string::npos) hint = "variables and placeholders are not filled in here";
  if (path->find('\\') != std::string::npos) hint = "separate folders with /";
  if (hint.empty()) hint = path->starts_with('/') ? "check the path" : "a relative path starts at " + folder;
  diagnostics.missing(node->at, fmt::format("'{}' must be a path that exists (found {})", node->path, found(*node)),
                      hint);
  return path->empty() ? std::nullopt : path;
}

std::string read_named_file(const std::string& path, std::string_view what) {
  if (path == "-") {
    static const std::string kInput = os::File(dup(STDIN_FILENO), "the standard input").read_to_end();
    return kInput;
  }
  std::string problem;
  if (!os::exists(path)) {
    const std::string suggestion = path.empty() ? "" : suggest_neighbour(path, "");
    problem = "there is no such file" + (suggestion.empty() ? "" : "; " + suggestion);
  } else if (os::is_directory(path)) {
    problem = "it is a folder, not a file";
  } else {
    try {
      return os::read_file(path);
    } catch (const os::Error& error) {
      problem = error.what();
    }
  }
  throw InputError(printable(fmt::format("cannot read the {} '{}': {}", what, path, problem)));
}

}  // namespace trimtab::config
