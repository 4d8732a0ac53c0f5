#include "cli/verdict_text.h"

#include <algorithm>

#include "cli/phrases.h"
#include "verdict/digits.h"

namespace trimtab {

std::string describe_verdict(const Value& verdict, std::string_view heading, ProvenNoEffect proven) {
  std::string lines;
  for (const Value& finding : verdict.items()) {
    const bool is_proven = finding["kind"] == "no_effect" && finding["basis"] != "model";
    if (is_proven && proven == ProvenNoEffect::kLeftToWarnings) continue;
    lines += "  - " + printable(finding["text"].string_or_empty()) + "\n";
  }
  return lines.empty() ? "" : printable(heading) + ":\n" + lines;
}

RoundedBest rounded_best(const Value& best, const Value& verdict) {
  const Value& value = best["value"];
  if (!value.is_number()) return {brief(value)};
  double sd = 0;
  for (const Value& finding : verdict.items()) {
    if (finding["kind"] == "noise" && finding["basis"] == "runs") sd = finding["sd"].as_number();
  }
  const Value::List& interval = best["interval"].items();
  if (interval.size() != 2 || interval[0] == interval[1])
    return {sd > 0 ? verdict::format_within(value.as_number(), sd) : brief(value)};
  // An interval over folds is mostly their differences, while trials are told apart far more finely.
  const double half_width = (interval[1].as_number() - interval[0].as_number()) / 2;
  const double uncertainty = sd > 0 ? std::min(2 * sd, half_width) : half_width;
  const auto rounded = [uncertainty](const Value& one) { return verdict::format_within(one.as_number(), uncertainty); };
  return {rounded(value), rounded(interval[0]) + " to " + rounded(interval[1])};
}

}  // namespace trimtab
