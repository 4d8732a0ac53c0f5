#include "config/nni/results.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/csv.h"
#include "config/document.h"
#include "config/load.h"
#include "config/nni/algorithms.h"
#include "config/nni/nni.h"
#include "core/error.h"
#include "core/json.h"

namespace trimtab::config::nni {
namespace {

constexpr std::string_view kIdKey = "trialJobId";

Value decoded(Value value) {
  try {
    while (value.is_string()) value = parse_json(value.as_string());
  } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): then it is plain text
  }
  return value;
}

// `default` becomes the first objective, unless a dict has that too. What is no number there is left out.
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

void read_nones(Node& node) {
  if (node.plain && node.spelling == "None") node.scalar = {};
  for (Node& child : node.children) read_nones(child);
}

// A cell holds what Python's str() gives, and nothing for None.
Value cell_value(std::string_view text) {
  if (text.find_first_of("[{") != 0) return text.empty() ? Value() : Value(text);
  Node node = read_argument(text);
  read_nones(node);
  return node.value();
}

Value typed(const Value& cell) {
  return cell.is_string() ? (metric_number(cell) ? decoded(cell) : plain_scalar(cell.as_string()).scalar) : cell;
}

bool is_parameter(const std::string& heading, const Space& space) {
  const auto spreads_it = [&](const Parameter& choice) {
    return choice.spread &&
           std::ranges::any_of(choice.values, [&](const Value& set) { return set.find(heading) != nullptr; });
  };
  return space.index_of(heading) || heading == "TRIAL_BUDGET" || heading.ends_with("_checkpoint_dir") ||
         std::ranges::any_of(space.parameters(), spreads_it);
}

TrialRow read_csv_row(const CsvRecord& header, const CsvRecord& record, const Spec& spec) {
  Value parameters = Value::map();
  Value result;
  Value others = Value::map();
  Value curve;
  std::string label;
  for (std::size_t index = 0; index < std::min(header.size(), record.size()); ++index) {
    const std::string& heading = header[index].text;
    const std::string_view text = without_formula_guard(record[index].text);
    const Value cell = cell_value(text);
    if (heading == kIdKey) {
      label = text;
    } else if (heading == "intermediate") {
      curve = decoded(text);
    } else if (is_parameter(heading, spec.space)) {
      // Text is typed by what its parameter takes, where the space has one.
      if (!cell.is_null()) parameters.set(heading, spec.space.index_of(heading) ? cell : typed(cell));
    } else if (!cell.is_null()) {
      others.set(heading, typed(cell));
    }
  }
  result = others;
  if (others.find(kDefaultMetric) == nullptr && others.find("reward") != nullptr) {
    // Beside a bare number, all else is a parameter.
    result = others["reward"];
    others.erase("reward");
    for (const auto& [name, value] : others.members()) parameters.set(name, value);
  }
  TrialRow row = row_of(parameters, result, intermediates_in(curve, result), spec);
  row.offset = record.front().offset;
  row.history.set("label", label);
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
    return std::ranges::count(split("parameter value intermediate trialJobId id", ' '), member.key) > 0;
  };
  if (!object["parameter"].is_map() || object.find("value") == nullptr ||
      !std::ranges::all_of(object.members(), is_known))
    return std::nullopt;
  TrialRow row =
      row_of(object["parameter"], object["value"], intermediates_in(object["intermediate"], object["value"]), spec);
  if (object[kIdKey].is_string()) row.history.set("label", object[kIdKey]);
  return row;
}

std::optional<std::vector<TrialRow>> read_exported_csv(const Source& source, const Spec& spec,
                                                       Diagnostics& diagnostics) {
  const std::string_view text = source.text;
  if (text.substr(0, text.find('\n')).find(kIdKey) == std::string_view::npos) return std::nullopt;
  const CsvTable table = parse_csv(text, ',');
  if (table.unclosed_quote || std::ranges::count(table.records.front(), kIdKey, &CsvCell::text) == 0)
    return std::nullopt;
  const CsvRecord& header = table.records.front();
  std::vector<TrialRow> rows;
  for (const CsvRecord& record : std::span(table.records).subspan(1)) {
    if (record.size() == header.size()) {
      rows.push_back(read_csv_row(header, record, spec));
    } else {
      diagnostics.error(position_at(source, record.front().offset),
                        fmt::format("this line has {} cells, but the header has {}", record.size(), header.size()),
                        "the file may have been cut short or edited; export it again");
    }
  }
  return rows;
}

Spec outline_of(const Value& stored_config) {
  Value config = Value::map({{"searchSpace", decoded(stored_config["searchSpace"])}});
  for (const char* key : {"trainingServicePlatform", "tuner", "advisor", "assessor"}) {
    if (!stored_config[key].is_null()) config.set(key, stored_config[key]);
  }
  // What is wrong with the rest of it does not matter to its results.
  Diagnostics unheard;
  Translation translation{.folder = "/"};
  const Value native = nni_to_native(node_from_value(config), translation, unheard).value();
  const Value& name = stored_config["experimentName"];
  Spec spec{.name = name.is_string() && !trim(name.as_string()).empty() ? name_for_folder(name.as_string()) : "",
            .nni = true};
  spec.objectives.push_back({std::string(kDefaultMetric), native["objective"]["goal"] == "minimize"
                                                              ? Objective::Goal::kMinimize
                                                              : Objective::Goal::kMaximize});
  try {
    spec.space = load_space(native["space"]);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the trials are then shown without one
  }
  return spec;
}

}  // namespace trimtab::config::nni
