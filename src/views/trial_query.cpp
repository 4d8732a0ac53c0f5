#include "views/trial_query.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <queue>

#include "core/error.h"
#include "core/json.h"
#include "core/ranking.h"
#include "core/text.h"
#include "views/trial_search.h"

namespace trimtab {
namespace {

using TrialColumn = std::function<Value(const Trial&)>;
using TrialTest = std::function<bool(const Trial&)>;

bool is_objective_column(std::string_view name) { return name == "value" || name.starts_with("values."); }

TrialColumn column_named(const ExperimentViews& views, const std::string& name) {
  const Spec& spec = views.spec();
  const std::string key = name.substr(name.find('.') + 1);
  if (name.starts_with("params.")) return [key](const Trial& trial) { return trial.params[key]; };
  if (name.starts_with("metrics."))
    return [key, &spec](const Trial& trial) { return shown_result(trial, spec).metrics[key]; };
  const auto index = name == "value" ? 0 : parse_integer(key).value_or(-1);
  if (is_objective_column(name) && index >= 0 && index < std::ssize(spec.objectives)) {
    return
        [index, &spec](const Trial& trial) { return Value(shown_result(trial, spec).value(spec.objectives[index])); };
  }
  if (name == "id") return [](const Trial& trial) { return Value(trial.id); };
  if (name == "state") return [](const Trial& trial) { return Value(name_of(trial.state)); };
  if (name == "source") return [](const Trial& trial) { return Value(name_of(trial.source)); };
  if (name == "step") return [&views](const Trial& trial) { return Value(step_shown(trial, views.spec())); };
  if (name == "reason") return [&views](const Trial& trial) { return Value(views.reason_for(trial)); };
  if (name == "parent") return [](const Trial& trial) { return trial.origin ? Value(trial.origin->parent) : Value(); };
  if (name == "duration") return [&views](const Trial& trial) { return in_seconds(views.duration(trial)); };
  if (name == "started") {
    return [](const Trial& trial) {
      const Trial& run = trial.runs.empty() ? trial : trial.runs.front();
      return run.attempts.empty() ? Value() : in_seconds(run.attempts.front().started);
    };
  }
  if (name == "host") {
    return [&views](const Trial& trial) {
      const Trial& run = shown_run(trial, views.spec());
      return run.attempts.empty() ? Value() : run.attempts.back().placement.host;
    };
  }
  throw InputError(
      fmt::format("trials have no column '{}'; there are id, state, reason, source, parent, step, duration, started, "
                  "host, value, values.N, params.NAME and metrics.NAME",
                  name));
}

// A cell passes if it equals the text itself, the JSON that the text spells, or any item of that JSON.
TrialTest equals(TrialColumn column, const std::string& text) {
  std::vector<Value> wanted{text};
  try {
    const Value parsed = parse_json(text);
    wanted.push_back(parsed);
    if (parsed.is_list()) wanted.insert(wanted.end(), parsed.items().begin(), parsed.items().end());
  } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): text that is not JSON stands for itself
  }
  return [column = std::move(column), wanted](const Trial& trial) {
    return std::ranges::count(wanted, column(trial)) > 0;
  };
}

// A column whose name holds a sign is written as a JSON string. Returns where that string ends, or else 0.
std::size_t end_of_quoted(std::string_view filter) {
  for (std::size_t at = 1; filter.starts_with('"') && at < filter.size(); at += filter[at] == '\\' ? 2 : 1) {
    if (filter[at] == '"') return at + 1;
  }
  return 0;
}

TrialTest parse_filter(const ExperimentViews& views, const std::string& filter) {
  constexpr std::array<std::string_view, 6> kSigns = {"<=", ">=", "!=", "<", ">", "="};
  const std::size_t at = filter.find_first_of("<>!=", end_of_quoted(filter));
  const std::string_view rest = at == std::string::npos ? "" : std::string_view(filter).substr(at);
  const auto* const sign = std::ranges::find_if(kSigns, [rest](std::string_view one) { return rest.starts_with(one); });
  if (sign == kSigns.end()) {
    throw InputError(fmt::format("a filter is COLUMN, one of = != < <= > >=, and a value (found '{}')", filter));
  }
  const std::string name(trim(filter.substr(0, at)));
  TrialColumn column = column_named(views, name.starts_with('"') ? parse_json(name).as_string() : name);
  const std::string text(trim(rest.substr(sign->size())));
  if (*sign == "=") return equals(std::move(column), text);
  if (*sign == "!=") return std::not_fn(equals(std::move(column), text));
  const auto bound = parse_number(text);
  if (!bound) throw InputError(fmt::format("'{}' compares with a number (found '{}')", *sign, text));
  return [column = std::move(column), bound = *bound, sign = *sign](const Trial& trial) {
    const double number = metric_number(column(trial)).value_or(NAN);
    return (sign.ends_with('=') && number == bound) || (sign.starts_with('<') ? number < bound : number > bound);
  };
}

std::vector<const Trial*> matching_trials(const ExperimentViews& views, const TrialQuery& query) {
  std::vector<TrialTest> tests;
  if (query.states) {
    std::vector<TrialState> wanted;
    for (const std::string& name : *query.states) {
      const auto state = trial_state_named(name);
      if (!state) throw InputError(fmt::format("there is no state '{}'", name));
      wanted.push_back(*state);
    }
    tests.emplace_back([wanted](const Trial& trial) { return std::ranges::count(wanted, trial.state) > 0; });
  }
  for (const std::string& filter : query.filters) tests.push_back(parse_filter(views, filter));
  if (query.search) tests.push_back(search_test(views, *query.search));

  std::vector<const Trial*> trials;
  const auto consider = [&](const Trial& trial) {
    if (std::ranges::all_of(tests, [&trial](const TrialTest& test) { return test(trial); })) trials.push_back(&trial);
  };
  if (query.ids) {
    for (const TrialId id : *query.ids) consider(views.experiment().trial(id));
  } else {
    std::ranges::for_each(views.experiment().trials(), consider);
  }
  return trials;
}

// Numbers come first, then text, then NaN, then empty cells, in either direction of sorting.
struct SortKey {
  bool trails = false;  // in an objective's column, the trials that cannot be the best follow all that can
  int kind = 0;
  double number = 0;
  std::string text;
  const Trial* trial = nullptr;
};

SortKey sort_key(const Value& value, const Trial* trial) {
  if (value.is_null()) return {.kind = 3, .trial = trial};
  const auto number = metric_number(value);
  if (!number) return {.kind = 1, .text = to_text(value), .trial = trial};
  return std::isnan(*number) ? SortKey{.kind = 2, .trial = trial} : SortKey{.number = *number, .trial = trial};
}

// Spares most comparisons by rank: once `count` trials of the first tier are known, a trial whose loss is higher than
// all of theirs comes later, unless it has won a race. Returns where the remaining trials end.
auto move_contenders_to_front(std::vector<const Trial*>& trials, std::size_t count, const Spec& spec) {
  std::priority_queue<double> lowest_losses;
  auto kept = trials.begin();
  for (const Trial*& trial : trials) {
    const double loss = first_loss(trial->result, spec);
    if (lowest_losses.size() == count && loss > lowest_losses.top() && !trial->standing) continue;
    if (trial->state == TrialState::kSucceeded && !is_guide(*trial) && can_be_best(*trial, spec)) {
      lowest_losses.push(loss);
      if (lowest_losses.size() > count) lowest_losses.pop();
    }
    std::swap(*kept++, trial);
  }
  return kept;
}

// Moves the first `count` trials of this order to the front, sorted. The rest are left in any order.
void sort_trials(const ExperimentViews& views, std::vector<const Trial*>& trials, const std::string& order,
                 std::size_t count) {
  const bool descends = order.starts_with('-');
  const std::string name = order.substr(descends ? 1 : 0);
  const auto sorted = static_cast<std::ptrdiff_t>(std::min(count, trials.size()));
  if (name == "rank") {
    const bool spares = !descends && count > 0 && !views.spec().lacks_objective();
    const auto end = spares ? move_contenders_to_front(trials, count, views.spec()) : trials.end();
    std::partial_sort(trials.begin(), trials.begin() + sorted, end, [&](const Trial* left, const Trial* right) {
      return descends ? ranks_before(*right, *left, views.spec()) : ranks_before(*left, *right, views.spec());
    });
    return;
  }
  const TrialColumn column = column_named(views, name);
  std::vector<SortKey> keys;
  keys.reserve(trials.size());
  for (const Trial* trial : trials) {
    keys.push_back(sort_key(column(*trial), trial));
    keys.back().trails = is_objective_column(name) && !can_be_best(*trial, views.spec());
  }
  const auto comes_first = [descends](const SortKey& left, const SortKey& right) {
    if (left.trails != right.trails) return right.trails;
    if (left.kind != right.kind) return left.kind < right.kind;
    const auto comparison = std::tie(left.number, left.text) <=> std::tie(right.number, right.text);
    return std::is_eq(comparison) ? left.trial->id < right.trial->id : std::is_gt(comparison) == descends;
  };
  std::nth_element(keys.begin(), keys.begin() + sorted, keys.end(), comes_first);
  std::sort(keys.begin(), keys.begin() + sorted, comes_first);
  std::ranges::transform(keys, trials.begin(), &SortKey::trial);
}

// Keeps the best trials as a tenth of the sample, and others by a hash of their ids, so that a growing sweep's sample
// changes little.
void draw_sample(const ExperimentViews& views, std::vector<const Trial*>& trials, std::size_t size) {
  if (trials.size() <= size) return;
  const std::size_t best = (size + 9) / 10;
  sort_trials(views, trials, "rank", best);
  const auto rest = trials.begin() + static_cast<std::ptrdiff_t>(best);
  std::ranges::nth_element(
      rest, trials.begin() + static_cast<std::ptrdiff_t>(size), trials.end(), {},
      [](const Trial* trial) { return static_cast<std::uint64_t>(trial->id) * 0x9e3779b97f4a7c15U; });
  trials.resize(size);
}

}  // namespace

Value listed_trial(const ExperimentViews& views, const Trial& trial, const std::vector<std::string>& fields) {
  if (fields == std::vector<std::string>{"id"}) return Value::map({{"id", trial.id}});
  Value view = views.trial(trial);
  view.set("params", trial.params);
  if (fields.empty()) return view;
  Value chosen;
  for (const std::string& field : fields) {
    Value* found = view.find(field);
    if (found == nullptr) throw InputError(fmt::format("a trial has no field '{}'", field));
    if (chosen.find(field) == nullptr) chosen.set(field, std::move(*found));
  }
  return chosen;
}

TrialPage query_trials(const ExperimentViews& views, const TrialQuery& query) {
  std::vector<const Trial*> trials = matching_trials(views, query);
  const std::size_t total = trials.size();
  if (query.sample) draw_sample(views, trials, static_cast<std::size_t>(*query.sample));
  const std::int64_t first = std::min(query.offset, std::ssize(trials));
  const std::int64_t end = first + std::min(query.limit, std::ssize(trials) - first);
  sort_trials(views, trials, query.sort, static_cast<std::size_t>(end));
  return {total, {trials.begin() + first, trials.begin() + end}};
}

}  // namespace trimtab
