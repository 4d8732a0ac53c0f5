#include "agent/reporting/mlflow/steps.h"

#include <utility>

#include "core/json.h"

namespace trimtab::agent {
namespace {

std::string numbered(Value report, std::int64_t step) {
  report.set("step", step);
  report.set("_done", true);
  return to_json(report) + "\n";
}

}  // namespace

std::string MlflowSteps::lines_for(Value report, std::int64_t named_step, const Source& source) {
  if (report.find(objective_) == nullptr) return to_json(report) + "\n";
  const std::int64_t previous = std::exchange(named_step_, named_step);
  const Source former = std::exchange(source_, source);
  if (!former.run.empty() && source.run != former.run && source.parent == former.parent) {
    has_summaries_ = has_summaries_ || !held_.is_null();
    step_ = 1;
    report.set("_new_pass", true);
    return last_lines() + numbered(std::move(report), step_);
  }
  const bool sums_up_children = step_ > 0 && source.run == former.parent;
  if (!held_.is_null() && named_step > previous && !sums_up_children) {
    step_ = 2;
    return numbered(std::exchange(held_, {}), 1) + numbered(std::move(report), step_);
  }
  const bool is_back = named_step < previous || sums_up_children || !held_.is_null();
  has_summaries_ = has_summaries_ || !held_.is_null();
  std::string lines = last_lines();
  if (is_back) {
    held_ = std::move(report);
    return lines;
  }
  return step_ > 0 ? numbered(std::move(report), ++step_) : to_json(report) + "\n";
}

std::string MlflowSteps::last_lines() {
  if (held_.is_null()) return "";
  if (!has_summaries_) held_.set("_final", true);
  return to_json(std::exchange(held_, {})) + "\n";
}

}  // namespace trimtab::agent
