#include "fleet/uploads.h"

#include <algorithm>

namespace trimtab::fleet {

Spec with_inputs_in(const std::string& home, const Uploads& uploads, const Configuration& configuration) {
  Spec spec = configuration.spec;
  for (Input& input : spec.inputs) {
    const auto upload = std::ranges::find(uploads, input.name, &Upload::input);
    if (upload == uploads.end()) continue;
    input.path = home + "/" + upload->path + "/" + os::file_name(os::absolute_path(input.path, configuration.folder));
  }
  return spec;
}

Uploads list_uploads(const Configuration& configuration, const std::string& state_dir) {
  constexpr std::size_t kNameLength = 16;
  HashCache hashes(state_dir + "/file-hashes");
  Uploads uploads;
  if (!configuration.code_dir.empty()) {
    const std::vector<SourceFile> files = list_data(state_dir + "/" + configuration.code_dir, {}, hashes);
    uploads.push_back({.path = configuration.code_dir, .manifest = shipping::manifest_of(files, "")});
  }
  for (const Input& input : configuration.spec.inputs) {
    if (input.path.empty() || input.shared) continue;
    const std::string path = os::absolute_path(input.path, configuration.folder);
    const std::vector<SourceFile> files = list_data(path, {state_dir, configuration.file}, hashes);
    const std::string name = os::file_name(path);
    uploads.push_back({.input = input.name,
                       .path = "inputs/" + hash_text(name + hash_listing(files)).substr(0, kNameLength),
                       .manifest = shipping::manifest_of(files, os::is_directory(path) ? name : "")});
  }
  return uploads;
}

void upload_all(const Uploads& uploads, shipping::RemoteHome& home) {
  for (const Upload& upload : uploads)
    home.send(upload.path, upload.input.empty() ? shipping::TreeKind::kCode : shipping::TreeKind::kInput,
              &upload.manifest);
}

}  // namespace trimtab::fleet
