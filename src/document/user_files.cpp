#include "document/user_files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "core/error.h"
#include "document/fields.h"
#include "os/file.h"

namespace trimtab {
namespace {

// "did you mean 'x'?" for the nearest name in the folder of a missing path, or nothing.
std::string suggest_neighbour(const std::string& path, const std::string& folder) {
  const std::string absolute = os::absolute_path(path, folder);
  try {
    const std::string name = os::file_name(absolute);
    std::vector<std::string> neighbours = os::list_directory(os::parent_path(absolute));
    // `train` may be short for train.yml, but `train_src` is not.
    std::erase_if(neighbours, [&name](const std::string& other) {
      const std::size_t dot = other.rfind('.');
      return name.find('.') == std::string::npos && dot != std::string::npos && dot > 0 && other.substr(0, dot) != name;
    });
    const auto meant = closest_word(name, neighbours);
    return meant ? fmt::format("did you mean '{}{}'?", path.substr(0, path.rfind('/') + 1), *meant) : "";
  } catch (const os::Error&) {
    return "";
  }
}

// A URL, or a name with a scheme, such as registry:iris:1. One letter before the colon is a drive of Windows.
bool is_address(std::string_view text) {
  const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
  return text.find("://") != std::string_view::npos || (end != std::string_view::npos && end > 1 && text[end] == ':');
}

// Reading stops soon after `most_bytes`, since a pipe or a device has no size to ask for.
std::string read_about(const os::File& file, std::size_t most_bytes) {
  std::string bytes;
  std::array<char, 65536> buffer;
  while (bytes.size() <= most_bytes) {
    const std::size_t count = file.read(buffer);
    if (count == 0) break;
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

std::optional<std::string> read_whole(const os::File& file, std::size_t most_bytes) {
  if (std::cmp_greater(file.size(), most_bytes)) return std::nullopt;
  std::string bytes = read_about(file, most_bytes);
  return bytes.size() <= most_bytes ? std::optional(std::move(bytes)) : std::nullopt;
}

}  // namespace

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

std::string file_stem(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  return name.substr(0, name.rfind('.'));
}

std::optional<std::string> try_read_document_file(const std::string& path) try {
  return read_about(os::File::open_to_read(path), kMostDocumentBytes);
} catch (const os::Error&) {
  return std::nullopt;
}

std::string read_named_file(const std::string& path, std::string_view what, std::size_t most_bytes) {
  std::string problem = "it is larger than the limit of " + format_bytes(static_cast<std::int64_t>(most_bytes));
  if (path == "-") {
    static const auto kInput = read_whole(os::File(dup(STDIN_FILENO), "the standard input"), most_bytes);
    if (kInput) return *kInput;
  } else if (!os::exists(path)) {
    const std::string suggestion = path.empty() ? "" : suggest_neighbour(path, "");
    problem = "there is no such file" + (suggestion.empty() ? "" : "; " + suggestion);
  } else if (os::is_directory(path)) {
    problem = "it is a folder, not a file";
  } else {
    try {
      if (auto bytes = read_whole(os::File::open_to_read(path), most_bytes)) return std::move(*bytes);
    } catch (const os::Error& error) {
      problem = error.what();
    }
  }
  throw InputError(printable(fmt::format("cannot read the {} '{}': {}", what, path, problem)));
}

}  // namespace trimtab
