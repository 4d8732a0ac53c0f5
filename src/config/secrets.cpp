#include "config/secrets.h"

#include "config/document.h"
#include "config/paths.h"

namespace trimtab {
namespace {

const config::Node* scalar_at(const config::Node& node, std::string_view path) {
  if (node.is_scalar()) return node.path == path ? &node : nullptr;
  for (const config::Node& child : node.children) {
    if (const config::Node* found = scalar_at(child, path)) return found;
  }
  return nullptr;
}

}  // namespace

std::optional<std::string> read_secret(const std::string& place) {
  const std::size_t mark = place.rfind('#');
  const auto text = mark != std::string::npos ? config::try_read_document_file(place.substr(0, mark)) : std::nullopt;
  config::Diagnostics unheard;
  auto root = text ? config::read_document("", *text, unheard) : std::nullopt;
  if (!root) return std::nullopt;
  config::name_paths(*root);
  const config::Node* secret = scalar_at(*root, std::string_view(place).substr(mark + 1));
  return secret != nullptr ? std::optional(secret->spelling) : std::nullopt;
}

}  // namespace trimtab
