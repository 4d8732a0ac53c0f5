#pragma once
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/agent_messages.h"

namespace trimtab::agent {

// One thing that was read from a trial's metrics file or output: a report, a remark on what was wrong, or both.
struct Finding {
  std::string remark;
  std::optional<Report> report;
  std::optional<Declaration> declaration;
  std::string checkpoint_path;  // as the report gave it
  bool heeds_stop = false;      // the SDK has seen the notice to stop
  Value params_read;            // a name that the SDK has looked up, or true when it has handed out all parameters
  std::size_t end = 0;          // how much of the line is dealt with
};

// Reads one line of a metrics file. Whole JSON objects are recovered from among other text, and the sound
// members from an object with an odd one.
std::vector<Finding> read_report_line(std::string_view line);

// Sorts an object's keys into the step, the checkpoint and the metrics.
Finding read_report(Value object);

// The start of a text, in quotes and fit for a message.
std::string excerpt(std::string_view text);

}  // namespace trimtab::agent
