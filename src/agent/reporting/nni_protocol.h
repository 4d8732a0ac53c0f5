#pragma once
// NNI's trial protocol, for scripts that import `nni`. Its metrics file is a link to the attempt's own, so its reports
// are as safe as any other, and keep their order among them.
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/reporting/report_line.h"

namespace trimtab::agent {

// Writes the files that the package looks for, and adds its variables to the launch. `inherited` is the
// environment that the launch's is laid over. Throws os::Error.
Launch with_nni_protocol(AttemptKey key, Launch launch, const std::vector<std::string>& inherited);

// Nullopt unless the line is one of the package's frames.
std::optional<Finding> read_nni_frame(std::string_view line);

// Copies the reports that a trial prints behind NNI's marker into its metrics file.
class NniMarkerReader {
 public:
  explicit NniMarkerReader(AttemptKey key) : key_(key) {}

  // Both throw os::Error.
  void feed(std::string_view stdout_text);
  void finish();

 private:
  AttemptKey key_;
  std::string unfinished_;  // from a marker on, or what may be the start of one
};

// For an attempt that has ended well: reports the folder that it was told to save into, if it made that.
void hand_over_nni_checkpoint(AttemptKey key);

}  // namespace trimtab::agent
