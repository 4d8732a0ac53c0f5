#pragma once
// Each function adds the findings of one kind that the evidence supports, and is defined in the file of that name.
#include <optional>
#include <span>

#include "verdict/evidence.h"
#include "verdict/measured_noise.h"
#include "verdict/response_model.h"

namespace trimtab::verdict {

// The evidence, and what several findings derive from it.
struct Analysis {
  const Evidence& evidence;
  std::optional<MeasuredNoise> noise;
  std::optional<ResponseModel> model;  // its unit is the evidence's scale
};

using Findings = Value::List;

// These four need a best point.
void find_gain(const Analysis& analysis, Findings& findings);
void find_noise(const Analysis& analysis, Findings& findings);
void find_edges(const Analysis& analysis, Findings& findings);
void find_plateau(const Analysis& analysis, Findings& findings);

void find_no_effect(const Analysis& analysis, std::span<const NoEffect> proven, Findings& findings);
void find_cost(const Evidence& evidence, Findings& findings);

}  // namespace trimtab::verdict
