#include "exchange/trial_rows.h"

#include <algorithm>
#include <optional>

#include "core/text.h"

namespace trimtab::exchange {
namespace {

using Role = Column::Role;

std::optional<std::string> among(std::string_view heading, const std::vector<std::string>& names) {
  auto match = std::ranges::find(names, heading);
  if (match == names.end()) match = std::ranges::find(names, heading_word(heading), heading_word);
  return match == names.end() ? std::nullopt : std::optional(*match);
}

std::optional<std::string> after_prefix(const std::string& heading, std::string_view prefixes) {
  for (const std::string& prefix : split(prefixes, ' ')) {
    if (lower_case(heading).starts_with(prefix)) return heading.substr(prefix.size());
  }
  return std::nullopt;
}

class Classifier {
 public:
  Classifier(const Spec& spec, const std::vector<std::string>& headings)
      : parameters_(spec.space.names()),
        objectives_(spec.objectives.size()),
        is_cv_results_(
            std::ranges::any_of(headings, [](const auto& one) { return lower_case(one).starts_with("mean_test_"); })) {
    // A score of scikit-learn's is always the higher the better, so it cannot stand for a loss.
    const auto names_it = [&spec](const std::string& heading) { return heading == spec.objectives[0].metric; };
    if (objectives_ == 1 && spec.objectives[0].goal == Objective::Goal::kMaximize &&
        std::ranges::none_of(headings, names_it))
      score_name_ = spec.objectives[0].metric;
    for (const Objective& objective : spec.objectives) metrics_.push_back(objective.metric);
    for (const Constraint& constraint : spec.constraints) metrics_.push_back(constraint.metric);
  }

  // A heading that says itself what it holds: ours, Optuna's, Ray Tune's and scikit-learn's.
  [[nodiscard]] std::optional<Column> prefixed(const std::string& heading) const {
    if (std::ranges::count(parameters_, heading) > 0 || std::ranges::count(metrics_, heading) > 0) return std::nullopt;
    auto parameter = after_prefix(heading, "params. params_ config/");
    if (const auto name = after_prefix(heading, "param_"); name && (is_cv_results_ || among(*name, parameters_)))
      parameter = name;
    if (parameter) return Column{Role::kParam, among(*parameter, parameters_).value_or(*parameter)};
    if (is_cv_results_ && lower_case(heading) == "params") return Column{};
    if (!score_name_.empty() && among(heading, {"mean_test_score", "mean_test_" + score_name_})) {
      return Column{Role::kMetric, score_name_};
    }
    if (const auto key = after_prefix(heading, "system_attrs_ system_attrs.")) return optuna_constraint_column(*key);
    if (const auto name = after_prefix(heading, "metrics. user_attrs_")) {
      return Column{Role::kMetric, among(*name, metrics_).value_or(*name)};
    }
    if (const auto name = after_prefix(heading, "values. values_")) {
      const auto index = parse_integer(*name);
      if (!index) return Column{Role::kMetric, *name};
      const auto objective = static_cast<std::size_t>(*index);
      return objective < objectives_ ? Column{.role = Role::kValue, .objective = objective} : Column{};
    }
    return std::nullopt;
  }

  // Leaves a name to the column that has it with a prefix, so that a parameter may be called `step` or `value`.
  void reserve(const Column& column) {
    if (column.role == Role::kParam) std::erase(parameters_, column.name);
    if (column.role == Role::kMetric) std::erase(metrics_, column.name);
  }

  [[nodiscard]] Column bare(const std::string& heading) const {
    static const std::vector<std::string> kIgnored = split(
        "id number trial trialid source reason parent attempts dir checkpoint duration datetimestart "
        "datetimecomplete unnamed:0 index #",
        ' ');
    if (std::ranges::count(metrics_, heading) == 0) {
      if (const auto name = among(heading, parameters_)) return {Role::kParam, *name};
    }
    if (const auto name = among(heading, metrics_)) return {Role::kMetric, *name};
    const std::string word = heading_word(heading);
    if (const auto rest = after_prefix(word, "params")) {
      if (const auto name = among(*rest, parameters_)) return {Role::kParam, *name};
    }
    if (word == "value") return {Role::kValue};
    if (word == "state" || word == "status") return {Role::kState};
    if (word == "step") return {Role::kStep};
    if (word.empty() || heading.starts_with('_') || word.starts_with("systemattrs") || among(word, kIgnored)) return {};
    return {.role = Role::kMetric, .name = heading, .recognised = false};
  }

 private:
  std::vector<std::string> parameters_;
  std::vector<std::string> metrics_;
  std::size_t objectives_;
  bool is_cv_results_;
  std::string score_name_;  // the objective, if scikit-learn's score may stand for it
};

}  // namespace

std::string heading_word(std::string_view heading) {
  std::string text = lower_case(trim(heading));
  std::erase_if(text, [](char character) { return character == ' ' || character == '_' || character == '-'; });
  return text;
}

std::optional<Column> optuna_constraint_column(std::string_view key) {
  constexpr std::string_view kNamed = "constraints:";
  if (key.starts_with(kNamed)) return Column{Role::kConstraint, std::string(key.substr(kNamed.size()))};
  return key == "constraints" ? std::optional(Column{Role::kConstraint}) : std::nullopt;
}

std::vector<Column> classify_columns(const std::vector<std::string>& headings, const Spec& spec) {
  const Classifier whole(spec, headings);
  Classifier rest = whole;
  for (const std::string& heading : headings) rest.reserve(whole.prefixed(heading).value_or(Column{}));
  std::vector<Column> columns;
  columns.reserve(headings.size());
  for (const std::string& heading : headings) {
    const auto prefixed = whole.prefixed(heading);
    columns.push_back(prefixed ? *prefixed : rest.bare(heading));
  }
  return columns;
}

void TrialRow::put(const Column& column, Value value) {
  switch (column.role) {
    case Role::kIgnored: break;
    case Role::kParam: params.set(column.name, std::move(value)); break;
    case Role::kMetric: metrics.set(column.name, std::move(value)); break;
    case Role::kState: state = std::move(value); break;
    case Role::kStep: step = std::move(value); break;
    case Role::kConstraint:
      if (value.is_list()) {
        for (std::size_t index = 0; const Value& item : value.as_list()) constraints.set(std::to_string(index++), item);
      } else if (!value.is_null()) {
        constraints.set(column.name, std::move(value));
      }
      break;
    case Role::kValue:
      values.resize(std::max(values.size(), column.objective + 1));
      values[column.objective] = std::move(value);
      break;
  }
}

}  // namespace trimtab::exchange
