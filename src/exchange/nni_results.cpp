#include "exchange/nni_results.h"

#include <algorithm>

#include "config/load.h"
#include "core/error.h"
#include "core/json.h"
#include "dialects/nni/nni.h"
#include "dialects/nni/translator.h"
#include "document/words.h"

namespace trimtab::exchange::nni {
namespace {

using dialects::nni::kDefaultMetric;

constexpr std::string_view kIdKey = "trialJobId";

// Undoes any number of encodings as JSON text.
Value decoded(Value value) {
  try {
    while (value.is_string()) value = parse_json(value.as_string());
  } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): then it is plain text
  }
  return value;
}

// The metric `default` gets the first objective's name, unless a dict has that name too. It is dropped if no number.
Value metrics_of(const Value& reported, const Spec& spec) {
  const Value value = decoded(reported);
  Value metrics = flatten_metrics(value.is_map() ? value : Value::map({{std::string(kDefaultMetric), value}}));
  if (!metric_number(metrics[kDefaultMetric])) metrics.erase(kDefaultMetric);
  const std::string& objective = spec.objectives.front().metric;
  for (Member& member : metrics.as_map()) {
    if (member.key == kDefaultMetric && metrics.find(objective) == nullptr) member.key = objective;
  }
  return metrics;
}

// An export's list ends with the final result.
std::vector<TimedValue> intermediates_in(const Value& list, const Value& result) {
  std::vector<TimedValue> values;
  for (const Value& item : list.is_list() ? list.as_list() : Value::List()) values.push_back({decoded(item)});
  const auto last = std::find_if(values.rbegin(), values.rend(),
                                 [final = decoded(result)](const TimedValue& one) { return one.value == final; });
  if (last != values.rend()) values.erase(std::prev(last.base()));
  return values;
}

// A spread choice has no column of its own, but one for each key of its options.
Spec with_spread_keys(Spec spec) {
  std::vector<Parameter> parameters = spec.space.parameters();
  for (const Parameter& choice : spec.space.parameters()) {
    for (const Value& option : choice.spread ? choice.values : Value::List()) {
      for (const auto& [name, value] : option.members()) {
        auto own = std::ranges::find(parameters, name, &Parameter::name);
        if (own == parameters.end()) own = parameters.insert(own, {.name = name, .kind = Parameter::Kind::kChoice});
        own->values.push_back(value);
      }
    }
  }
  spec.space = Space(std::move(parameters));
  return spec;
}

// The table's reader has taken every column that it does not know for a metric.
TrialRow from_table(TrialRow cells, const Spec& spec) {
  const auto take = [&cells](std::string_view heading) {
    const auto found =
        std::ranges::find(cells.metrics.as_map(), heading, [](const Member& cell) { return heading_word(cell.key); });
    if (found == cells.metrics.as_map().end()) return Value();
    Value value = std::move(found->value);
    cells.metrics.as_map().erase(found);
    return value;
  };
  const Value label = take("trialjobid");
  const Value curve = take("intermediate");
  if (const Value budget = take("trialbudget"); !budget.is_null()) cells.params.set("TRIAL_BUDGET", budget);
  for (const char* folder : {"loadcheckpointdir", "savecheckpointdir"}) take(folder);
  // A bare number is exported as `reward`, and a dict as its keys.
  Value result = cells.metrics.find(kDefaultMetric) == nullptr ? take("reward") : Value();
  if (result.is_null()) result = cells.metrics;
  TrialRow row = row_of(cells.params, result, intermediates_in(curve, result), spec);
  for (const auto& [name, value] : result.is_map() ? Value::Map() : cells.metrics.members())
    row.metrics.set(name, value);
  row.offset = cells.offset;
  row.history.set("label", label.is_null() ? "" : to_text(label));
  return row;
}

}  // namespace

TrialRow row_of(const Value& parameters, const Value& result, const std::vector<TimedValue>& intermediates,
                const Spec& spec) {
  TrialRow row;
  Value given = parameters.is_map() ? parameters : Value::map();
  given.erase("load_checkpoint_dir");
  given.erase("save_checkpoint_dir");
  put_parameters(row, given, spec.space);
  Value curve = Value::list();
  for (const auto& [value, time] : intermediates) {
    const Value metrics = metrics_of(value, spec);
    curve.push(Value::map({{"step", curve.items().size() + 1}, {"time", time}, {"metrics", metrics}}));
    if (!result.is_null()) continue;
    for (const auto& [name, latest] : metrics.members()) row.metrics.set(name, latest);
  }
  if (!result.is_null()) row.metrics = metrics_of(result, spec);
  row.step = std::max<std::size_t>(intermediates.size(), result.is_null() ? 0 : 1);
  row.history = Value::map({{"curve", std::move(curve)}, {"final", !result.is_null()}});
  return row;
}

std::optional<TrialRow> read_exported_object(const Value& object, const Spec& spec) {
  const auto is_known = [](const Member& member) {
    return is_listed(member.key, "parameter value intermediate trialJobId id");
  };
  if (!object["parameter"].is_map() || object.find("value") == nullptr ||
      (object.find(kIdKey) == nullptr && !std::ranges::all_of(object.members(), is_known)))
    return std::nullopt;
  TrialRow row =
      row_of(object["parameter"], object["value"], intermediates_in(object["intermediate"], object["value"]), spec);
  if (object[kIdKey].is_string()) row.history.set("label", object[kIdKey]);
  return row;
}

std::optional<std::vector<TrialRow>> read_exported_csv(const Source& source, const Spec& spec,
                                                       Diagnostics& diagnostics) {
  constexpr std::size_t kHeadBytes = 16'384;
  if (heading_word(source.text.substr(0, kHeadBytes)).find("trialjobid") == std::string::npos) return std::nullopt;
  const Spec widened = with_spread_keys(spec);
  const auto is_id = [](const Member& cell) { return heading_word(cell.key) == "trialjobid"; };
  std::vector<TrialRow> rows;
  csv_rows(source, widened, diagnostics)([&](TrialRow row) {
    rows.push_back(std::ranges::any_of(row.metrics.members(), is_id) ? from_table(std::move(row), spec)
                                                                     : std::move(row));
  });
  return rows;
}

Spec outline_of(const Value& stored_config) {
  Value settings = Value::map({{"searchSpace", decoded(stored_config["searchSpace"])}});
  for (const char* key : {"trainingServicePlatform", "tuner", "advisor", "assessor"}) {
    if (!stored_config[key].is_null()) settings.set(key, stored_config[key]);
  }
  // Mistakes in the config do not matter to its results.
  Diagnostics ignored;
  config::Translation translation{.folder = "/"};
  const Value native = dialects::nni::kDialect.to_native(node_from_value(settings), translation, ignored).value();
  const Value& name = stored_config["experimentName"];
  Spec spec{
      .name = name.is_string() && !trim(name.as_string()).empty() ? config::name_for_folder(name.as_string()) : "",
      .protocols = {{"nni"}}};
  spec.objectives.push_back({std::string(kDefaultMetric), native["objective"]["goal"] == "minimize"
                                                              ? Objective::Goal::kMinimize
                                                              : Objective::Goal::kMaximize});
  try {
    spec.space = load_space(native["space"]);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the trials are then shown without one
  }
  return spec;
}

}  // namespace trimtab::exchange::nni
