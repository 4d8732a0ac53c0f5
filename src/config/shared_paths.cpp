#include "config/shared_paths.h"

#include "document/fields.h"
#include "os/file.h"

namespace trimtab::config {

void read_shared(const Node* node, const std::string& folder, Spec& spec, Diagnostics& diagnostics) {
  if (node == nullptr) return;
  const std::string project = os::absolute_path(spec.workdir, folder);
  for (const Node* item : node->one_or_many()) {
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

}  // namespace trimtab::config
