#pragma once
#include <set>
#include <string>
#include <vector>

#include "command/placeholders.h"
#include "command/shell_scanner.h"
#include "config/section.h"
#include "config/space_reader.h"
#include "core/spec.h"

namespace trimtab::config {

// Reports placeholders that name nothing, or that stand where a shell could not pass their values on unread.
class PlaceholderChecker {
 public:
  // All four arguments must outlive the checker.
  PlaceholderChecker(const Section& top, const SpaceReading& space, const Spec& spec, Diagnostics& diagnostics)
      : top_(&top), space_(&space), inputs_(&spec.inputs), outputs_(&spec.outputs), diagnostics_(&diagnostics) {}

  // check_text is for text that no shell reads, and check_script for text that one does.
  void check_text(const Node& node);
  void check_script(const Node& node);

  // Whether any text that was checked holds this placeholder.
  [[nodiscard]] bool saw(Placeholder::Kind kind, std::string_view name = "") const;
  // The format of each ${{ params }} so far; an empty one stands for the sweep's.
  [[nodiscard]] std::set<std::string> formats() const;

 private:
  void check_name(const Placeholder& placeholder, const Position& at);
  void check_input(const Placeholder& placeholder, const Position& at);
  void check_output(const Placeholder& placeholder, const Position& at);
  void check_slot(const Placeholder& placeholder, const Slot& slot, const Position& at);
  [[nodiscard]] bool is_always_whole(const Placeholder& placeholder) const;
  [[nodiscard]] std::string unknown_hint(const std::string& name) const;

  const Section* top_;
  const SpaceReading* space_;
  const std::vector<Input>* inputs_;
  const std::vector<std::string>* outputs_;
  Diagnostics* diagnostics_;
  std::vector<Placeholder> seen_;
};

}  // namespace trimtab::config
