#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/reporting/protocol.h"
#include "agent/reporting/report_line.h"

namespace trimtab::agent {

// NNI's trial protocol, for scripts that import `nni`. The package's metrics file is a link to the attempt's own, so
// its reports are as safe as any other, and keep their order among them.
class NniProtocol final : public ReportingProtocol {
 public:
  explicit NniProtocol(AttemptKey key) : key_(key) {}

  void prepare(Launch& launch, std::vector<std::string>& inherited) override;
  // Copies the reports that the trial prints behind NNI's marker into the metrics file.
  void on_stdout(std::string_view text) override;
  void finish() override { on_stdout("\n"); }

 private:
  AttemptKey key_;
  std::string unfinished_;  // from a marker on, or what may be the start of one
};

// Reads a line of a metrics file. Nullopt unless the line is one of the package's frames.
std::optional<Finding> read_nni_frame(std::string_view line);

// For an attempt that has succeeded: reports the folder that it was told to save into, if it made that.
void report_nni_checkpoint(AttemptKey key);

}  // namespace trimtab::agent
