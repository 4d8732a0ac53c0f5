#pragma once
// Other tools' protocols that a trial may report through. The agent speaks them. All else knows only their traits.
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab {

// How trials that use a protocol differ from trimtab's own.
struct ProtocolTraits {
  bool carries_params = false;    // the trial gets its parameters through the protocol, not its command or a file
  bool result_is_a_step = false;  // an attempt that reports nothing but its final result has advanced by a step
  bool whole_reports = false;     // algorithms written in Python get each report with all of its metrics
  bool in_fingerprint = false;    // turning the protocol on or off changes what results mean
};

// One key under `metrics` in a config file.
struct Protocol {
  std::string_view name;
  std::string_view help;
  ProtocolTraits traits;
  // If set, the tool's client reads the parameters from the file that this variable names, in the trial's folder.
  std::string_view params_variable;
  std::string_view params_file;
};

std::span<const Protocol> all_protocols();

// The values of `results_file.format`, separated by spaces.
std::string_view results_formats();

// The protocols that a sweep has turned on.
struct Protocols {
  std::vector<std::string> names;

  [[nodiscard]] bool has(std::string_view name) const;
  // Whether any of them has the trait.
  [[nodiscard]] bool any(bool ProtocolTraits::* trait) const;
};

}  // namespace trimtab
