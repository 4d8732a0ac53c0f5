#include "agent/reporting/sdk_files.h"

#include "agent/protocol/home.h"
#include "os/file.h"

namespace trimtab::agent {

void install_source(std::string_view folder, const SourceFile& source) {
  const std::string path = std::string(folder).append("/").append(source.path);
  if (os::try_read_file(path) == source.text) return;  // not writing keeps Python's compiled copy valid
  os::make_directories(os::parent_path(path));
  os::write_file(path, source.text);
}

void install_sdk() {
  for (const SourceFile& source : sdk_sources()) install_source(home::kPython, source);
}

}  // namespace trimtab::agent
