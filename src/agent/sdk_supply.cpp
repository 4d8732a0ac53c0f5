#include "agent/sdk_supply.h"

#include "agent/home.h"
#include "os/file.h"

namespace trimtab::agent {

void supply_sdk() {
  for (const SourceFile& source : sdk_sources()) {
    const std::string path = std::string(home::kPython).append("/").append(source.path);
    if (os::try_read_file(path) == source.text) continue;  // which keeps Python's compiled copy valid
    os::make_directories(os::parent_path(path));
    os::write_file(path, source.text);
  }
}

}  // namespace trimtab::agent
