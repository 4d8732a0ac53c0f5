#include "project/file_kinds.h"

#include "os/file.h"
#include "project/listing.h"
#include "store/ignore_rules.h"

namespace trimtab::project {
namespace {

bool has_extension_among(std::string_view path, std::string_view extensions) {
  const std::string_view extension = extension_of(path);
  return !extension.empty() && extensions.find(std::string(extension) + ' ') != std::string_view::npos;
}

}  // namespace

std::string_view extension_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos || dot == 0 ? "" : name.substr(dot);
}

bool is_code(std::string_view path) {
  return has_extension_among(
      path,
      ".py .pyx .sh .bash .R .r .jl .js .mjs .ts .rb .pl .lua .m .c .cc .cpp .h .hpp .cu .rs .go "
      ".java .scala .f90 ");
}

bool is_source(std::string_view path) {
  return is_code(path) || has_extension_among(path, ".yaml .yml .toml .ini .cfg .gin .jsonnet ");
}

bool is_note_file(std::string_view path) {
  const std::string name = os::file_name(path);
  return has_extension_among(path, ".md .rst .org .tex .ipynb .log .out .err ") || name.starts_with("README") ||
         is_tool_leftover(name);
}

std::string source_of_bytecode(const std::string& path) {
  const std::string folder = folder_of(path);
  const std::string name = os::file_name(path);
  if (os::file_name(folder) != kBytecodeFolder || name.find(".pyc") == std::string::npos) return "";
  return child_of(folder_of(folder), name.substr(0, name.find('.')) + ".py");
}

}  // namespace trimtab::project
