#include "document/secrets.h"

#include "document/document.h"
#include "document/user_files.h"

namespace trimtab {
namespace {

const Node* scalar_at(const Node& node, std::string_view path) {
  if (node.is_scalar()) return node.path == path ? &node : nullptr;
  for (const Node& child : node.children) {
    if (const Node* found = scalar_at(child, path)) return found;
  }
  return nullptr;
}

}  // namespace

std::optional<std::string> read_secret(const std::string& file_and_key) {
  const std::size_t mark = file_and_key.rfind('#');
  const auto text = mark != std::string::npos ? try_read_document_file(file_and_key.substr(0, mark)) : std::nullopt;
  Diagnostics ignored;
  auto root = text ? read_document("", *text, ignored) : std::nullopt;
  if (!root) return std::nullopt;
  name_paths(*root);
  const Node* secret = scalar_at(*root, std::string_view(file_and_key).substr(mark + 1));
  return secret != nullptr ? std::optional(secret->spelling) : std::nullopt;
}

}  // namespace trimtab
