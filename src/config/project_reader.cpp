#include "config/sweep_reader.h"
#include "document/user_files.h"
#include "os/file.h"

namespace trimtab::config {
namespace {

void read_code(const Node* node, const std::string& folder, Spec& spec, Diagnostics& diagnostics) {
  if (node == nullptr) return;
  const std::vector<const Node*> items = node->one_or_many();
  if (items.empty()) refuse(*node, "a folder or a list of paths", "write code: ., or leave it out", diagnostics);
  for (const Node* item : items) {
    if (const auto path = read_path(item, folder, diagnostics)) spec.code.push_back(*path);
  }
}

void read_workdir(const Section& top, const std::string& folder, Spec& spec, Diagnostics& diagnostics) {
  const Node* path = top["workdir"];
  if (path == nullptr) return;
  if (top["code"] != nullptr)
    diagnostics.error(path->key_at, "'workdir' and 'code' both say where trials run", "keep one of the two");
  if (path->is_map()) {
    const Section section(path, "sweep.workdir", diagnostics);
    spec.workdir_shared = read_flag(section["shared"], diagnostics).value_or(false);
    path = section.require("path", "write {path: /app, shared: true}");
  }
  spec.workdir =
      (spec.workdir_shared ? read_text(path, diagnostics) : read_path(path, folder, diagnostics)).value_or("");
  if (!spec.workdir_shared && !spec.workdir.empty() && os::is_file(os::absolute_path(spec.workdir, folder)))
    refuse(*path, "a folder", "name the one that the command runs in", diagnostics);
}

// Each path is kept as seen from the top of the project, and need not exist.
void read_shared(const Node* node, const std::string& folder, Spec& spec, Diagnostics& diagnostics) {
  const std::string project = os::absolute_path(spec.workdir, folder);
  for (const Node* item : items_in(node)) {
    const auto written = read_text(item, diagnostics);
    if (!written) continue;
    const std::string path = os::absolute_path(*written, project);
    if (written->empty() || written->starts_with('~') || (written->starts_with('/') && !os::is_within(path, project))) {
      refuse(*item, "a path from the project's folder", "what trials reach by an absolute path is shared anyway",
             diagnostics);
    } else if (path != project && os::is_within(project, path)) {
      refuse(*item, "a path that does not hold the project", "write . to run trials in place", diagnostics);
    } else if (written->find_first_of("*?") != std::string::npos || written->find("${{") != std::string::npos) {
      refuse(*item, "a path without wildcards or placeholders", "name the folder that holds those files", diagnostics);
    } else {
      spec.shared.push_back(path == project ? "."
                                            : os::relative_path(path, project) + (written->ends_with('/') ? "/" : ""));
    }
  }
}

}  // namespace

void read_project(const Section& top, const std::string& folder, Spec& spec, Diagnostics& diagnostics) {
  read_code(top["code"], folder, spec, diagnostics);
  read_workdir(top, folder, spec, diagnostics);
  read_shared(top["shared"], folder, spec, diagnostics);
  if (spec.ignore_file.find('/') != std::string::npos)
    refuse(*top["ignore_file"], "a file's name, without a folder", "it counts in each folder that has one",
           diagnostics);
}

}  // namespace trimtab::config
