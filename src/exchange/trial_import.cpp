#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.h"
#include "core/json.h"
#include "core/text.h"
#include "core/unicode.h"
#include "document/document.h"
#include "document/user_files.h"
#include "document/words.h"
#include "exchange/nni_results.h"
#include "exchange/trial_rows.h"
#include "exchange/trial_table.h"

namespace trimtab {
namespace exchange {
namespace {

constexpr std::string_view kUnfinished = "unfinished";

// Each of our states, with the words that other tuners and people have for it.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kStates = {{
    {"succeeded", "succeeded success complete completed finished terminated done ok"},
    {"stopped", "stopped pruned early_stopped"},
    {"failed", "failed fail error crashed"},
    {"timed_out", "timed_out timeout"},
    {"canceled", "canceled cancelled killed user_canceled sys_canceled"},
    {kUnfinished, "queued running paused waiting pending"},
}};

// Checks rows against a spec, and turns them into trials.
class Importer {
 public:
  Importer(const Source& source, const Spec& spec, Diagnostics& diagnostics)
      : source_(source), spec_(spec), diagnostics_(diagnostics) {}

  void import(const TrialRows& rows, const TrialSink& take) {
    const Contents contents = contents_of(rows);
    if (!contents.first) return diagnostics_.warn({&source_}, "the file holds no trials", "");
    offset_ = contents.first->offset;
    if (!contents.has_parameters)
      error("no trial here gives a parameter", suggest_name("", spec_.space.names(), "the space has"));
    for (std::size_t index = 0; index < spec_.objectives.size(); ++index) {
      if (!contents.accounts_for[index]) report_absent_objective(index, *contents.first);
    }
    rows([&](TrialRow row) {
      if (auto trial = trial_of(std::move(row), contents.has_constraints)) take(std::move(*trial));
    });
    report_notes();
  }

 private:
  // What has to be known of all rows before one is imported.
  struct Contents {
    std::optional<TrialRow> first;
    bool has_parameters = false;
    bool has_constraints = false;
    std::vector<bool> accounts_for;  // by objective: some row has its value, or a state that needs none
  };

  [[nodiscard]] Contents contents_of(const TrialRows& rows) const {
    Contents contents{.accounts_for = std::vector<bool>(spec_.objectives.size())};
    rows([&](TrialRow row) {
      contents.has_parameters = contents.has_parameters || !row.params.members().empty();
      contents.has_constraints = contents.has_constraints || !row.constraints.is_null();
      for (std::size_t index = 0; index < spec_.objectives.size(); ++index) {
        if (contents.accounts_for[index]) continue;
        const std::string_view state = state_named(row.state);
        contents.accounts_for[index] = row.metrics.find(spec_.objectives[index].metric) != nullptr ||
                                       index < row.values.size() || (!state.empty() && state != "succeeded");
      }
      if (!contents.first) contents.first = std::move(row);
    });
    return contents;
  }

  // Nullopt for a row that is left out.
  std::optional<ImportedTrial> trial_of(TrialRow row, bool has_constraints) {
    offset_ = row.offset;
    if (row.params.members().empty() && !has_blank_point()) {
      note("left out", "no parameter is given", "");
      return std::nullopt;
    }
    const std::string state = read_state(row.state);
    if (state == kUnfinished) {
      note("left out", "it had not finished", "");
      return std::nullopt;
    }
    ImportedTrial trial{.params = read_params(std::move(row.params)), .state = state, .step = read_step(row.step)};
    const bool has_result = settle_objectives(row);
    trial.metrics = std::move(row.metrics);
    trial.history = std::move(row.history);
    if (state.empty() || state == "succeeded") trial.state = has_result ? "succeeded" : "failed";
    if (trial.state == "failed" && state != "failed") note("imported as failed", "an objective has no value", "");
    if (has_constraints) keep_constraints(row.constraints, trial);
    return trial;
  }

  // One warning stands for all trials with the same outcome and reason.
  struct Note {
    std::string outcome;
    std::string reason;
    std::string detail;  // about the first such trial
    std::size_t offset = 0;
    std::int64_t count = 0;
  };

  void note(std::string_view outcome, const std::string& reason, std::string detail) {
    auto same = std::ranges::find(notes_, reason, &Note::reason);
    if (same == notes_.end()) same = notes_.insert(same, {std::string(outcome), reason, std::move(detail), offset_});
    ++same->count;
  }

  void report_notes() {
    for (const auto& [outcome, reason, detail, offset, count] : notes_) {
      const std::string others = count > 1 ? fmt::format(" (so are {} more)", count - 1) : "";
      diagnostics_.warn(position_at(source_, offset), fmt::format("this trial is {}{}: {}", outcome, others, reason),
                        detail);
    }
  }

  void error(std::string message, std::string hint) {
    diagnostics_.error(position_at(source_, offset_), std::move(message), std::move(hint));
  }

  void report_absent_objective(std::size_t index, const TrialRow& first) {
    const std::string& metric = spec_.objectives[index].metric;
    const std::vector<std::string> names = names_by(first.metrics.members(), &Member::key);
    const std::string generic = index == 0 ? "value" : fmt::format("values.{}", index);
    error(fmt::format("no trial here has a value for the objective '{}'", metric),
          fmt::format("name its column '{}'{}{}", metric, metric == generic ? "" : " or '" + generic + "'",
                      names.empty() ? "" : "; the file has " + shortened(join(names, ", "), 200)));
  }

  // Empty for a word that names no state.
  static std::string_view state_named(const Value& given) {
    if (given.is_null()) return "";
    std::string word = lower_case(trim(to_text(given)));
    word.erase(0, word.rfind('.') + 1);  // as in TrialState.COMPLETE
    std::ranges::replace(word, ' ', '_');
    for (const auto& [ours, words] : kStates) {
      if (is_listed(word, words)) return ours;
    }
    return "";
  }

  std::string read_state(const Value& given) {
    const std::string_view state = state_named(given);
    if (state.empty() && !given.is_null()) {
      error(fmt::format("unknown state {}", shortened(to_json(given))),
            suggest_name(to_text(given), split("succeeded stopped failed timed_out canceled", ' '), "choose from"));
    }
    return std::string(state);
  }

  std::int64_t read_step(const Value& given) {
    constexpr double kLargestStep = 1e15;
    const double step = given.is_null() ? 0 : metric_number(given).value_or(-1);
    if (step >= 0 && step <= kLargestStep && step == std::round(step)) return std::llround(step);
    error(fmt::format("'step' must be a whole number from 0 (found {})", shortened(to_json(given))),
          "correct it, or leave it empty");
    return 0;
  }

  // The parameters in the space's order and with its types, without those that are inactive.
  Params read_params(Params given) {
    // A learnt space may lack ranges and branches that these trials have.
    if (spec_.learns_space) return given;
    const Space& space = spec_.space;
    // A table may have a map of shares in one cell.
    for (const Space::Shares& shares : space.shares()) {
      const std::string& whole = space[shares.first].share_of;
      const Value map = given[whole].is_string() ? read_argument(given[whole].as_string()).value() : given[whole];
      if (!map.is_map()) continue;
      given.erase(whole);
      for (const auto& [key, share] : map.as_map()) given.set(fmt::format("{}.{}", whole, key), share);
    }
    Point point(space.size(), std::nan(""));
    bool settled = true;
    for (const std::size_t index : space.parents_first()) {
      if (space.is_active(index, point)) {
        point[index] = settle(space[index], given);
        settled = settled && !std::isnan(point[index]);
      } else if (settled) {
        given.erase(space[index].name);
      }
    }
    if (settled && !space.shares().empty() && !space.encode(given))
      note("kept, though outside the space", "its shares do not sum to 1", "");
    if (!space.broken_rule(given).empty()) note("kept", "it breaks a rule", space.broken_rule(given));
    Params params = Value::map();
    for (const Parameter& parameter : space.parameters()) {
      if (const Value* value = given.find(parameter.name)) params.set(parameter.name, *value);
    }
    for (const auto& [name, value] : given.members()) {
      if (space.index_of(name)) continue;
      params.set(name, value);
      if (space.size() == 0) continue;
      note("kept", fmt::format("its parameter '{}' is not in the space", shortened(name)),
           suggest_name(name, space.names(), "the space has"));
    }
    return params;
  }

  // The choice that an empty cell stands for.
  static std::optional<double> blank_of(const Parameter& parameter) {
    return parameter.from_value("") ? parameter.from_value("") : parameter.from_value({});
  }

  [[nodiscard]] bool has_blank_point() const {
    return std::ranges::all_of(spec_.space.parameters(), [](const Parameter& parameter) {
      return parameter.is_conditional() || parameter.kind == Parameter::Kind::kConstant || blank_of(parameter);
    });
  }

  // The coordinate of an active parameter, or NaN outside the space.
  double settle(const Parameter& parameter, Params& given) {
    const Value* value = given.find(parameter.name);
    std::optional<double> coordinate;
    if (value != nullptr) {
      coordinate = parameter.from_value(*value);
    } else if (parameter.kind == Parameter::Kind::kConstant) {
      coordinate = 0;
    } else {
      coordinate = blank_of(parameter);
    }
    if (coordinate) {
      given.set(parameter.name, value != nullptr ? *parameter.admit(*value) : parameter.to_value(*coordinate));
    } else if (value == nullptr) {
      note("kept, though outside the space", fmt::format("'{}' is missing", parameter.name), "");
    } else if (parameter.is_numeric() && !value->is_number()) {
      error(fmt::format("'{}' must be a number (found {})", parameter.name, shortened(to_json(*value))),
            "correct it, or remove this trial");
    } else {
      note("kept, though outside the space",
           fmt::format("'{}' is not {}", parameter.name, shortened(parameter.describe(), 200)),
           "found " + shortened(to_json(*value)));
    }
    return coordinate.value_or(std::nan(""));
  }

  // Puts each objective's value into the metrics. False if one has none.
  bool settle_objectives(TrialRow& row) {
    std::erase_if(row.metrics.as_map(), [](const Member& metric) { return metric.value.is_null(); });
    row.values.resize(spec_.objectives.size());
    bool complete = true;
    for (std::size_t index = 0; index < spec_.objectives.size(); ++index) {
      const Objective& objective = spec_.objectives[index];
      const Value last = read_number(row.metrics[objective.metric], objective.metric);
      const Value stated = read_number(row.values[index], "value");
      const bool is_mean = objective.take == Objective::Take::kMean || objective.passes == Objective::Passes::kMean;
      // A value that is worse than the last report is not this metric's best, but another objective's.
      const bool stated_wins =
          last.is_null() || (is_mean && !stated.is_null()) ||
          (objective.take == Objective::Take::kBest && !stated.is_null() &&
           !ranks_before(objective.loss_of(last.as_number()), objective.loss_of(stated.as_number())));
      if (last.is_null() && !stated.is_null()) note_if_other_metric(row, stated, objective);
      const Value& value = stated_wins ? stated : last;
      complete = complete && !value.is_null();
      if (!value.is_null()) row.metrics.set(objective.metric, value);
    }
    return complete;
  }

  // A sweep can mark a trial as infeasible only by a constraint of its own. Without one that the trial breaks, a
  // failure comes closest: it is never the best, and searchers count it against its region.
  void keep_constraints(const Value& constraints, ImportedTrial& trial) {
    double violation = 0;
    std::string worst;
    for (const auto& [key, given] : constraints.members()) {
      const std::string name = "constraints." + key;
      const Value number = read_number(given, name);
      if (number.is_null()) continue;
      trial.metrics.set(name, number);
      if (number.as_number() > violation) {
        violation = number.as_number();
        worst = name;
      }
    }
    trial.metrics.set(kViolationMetric, violation);
    const auto marks_it = [&trial](const Constraint& own) {
      return own.violation(metric_number(trial.metrics[own.metric])) > 0;
    };
    if (violation == 0 || trial.state == "failed" || std::ranges::any_of(spec_.constraints, marks_it)) return;
    const std::string cause = fmt::format("{} is {}, above 0", worst, format_number(violation));
    trial.state = "failed";
    trial.history.set("remark", "it counts as failed, since it was infeasible in its source: " + cause);
    note("imported as failed", "it was infeasible in its source, by a constraint that this sweep does not have", cause);
  }

  void note_if_other_metric(const TrialRow& row, const Value& stated, const Objective& objective) {
    const auto twin = std::ranges::find(row.metrics.members(), stated, &Member::value);
    if (twin == row.metrics.members().end()) return;
    note("kept", fmt::format("its 'value' is taken as '{}', though it equals its '{}'", objective.metric, twin->key),
         "check that both sweeps measure the same thing");
  }

  Value read_number(const Value& given, std::string_view name) {
    if (given.is_null() || given.is_number()) return given;
    const auto number = metric_number(given);
    if (!number) {
      error(fmt::format("'{}' must be a number (found {})", name, shortened(to_json(given))),
            "correct it, or leave it empty for a trial that failed");
    }
    return number;
  }

  const Source& source_;
  const Spec& spec_;
  Diagnostics& diagnostics_;
  std::size_t offset_ = 0;  // of the row at hand
  std::vector<Note> notes_;
};

TrialRows rows_in(std::vector<TrialRow> rows) {
  return [rows = std::move(rows)](const RowVisitor& visit) {
    for (const TrialRow& row : rows) visit(row);
  };
}

TrialSink collector_for(ImportedTrials& imported) {
  return [&imported](ImportedTrial trial) { imported.trials.push_back(std::move(trial)); };
}

std::vector<std::string> import_text(const std::string& path, std::string text, const Spec& spec,
                                     const TrialSink& take) {
  if (trim(text).empty()) throw InputError(printable(path + ": the file is empty"));
  Diagnostics diagnostics;
  if (const auto fault = encoding_fault(text)) {
    diagnostics.error(position_at(diagnostics.add_source(path, text), fault->offset), fault->message,
                      "save the trials as CSV or JSON with the encoding UTF-8; Excel calls that \"CSV UTF-8\"");
    diagnostics.throw_if_errors();
  }
  const bool is_json = trim(text).find_first_of("[{") == 0 || text.starts_with("```json") ||
                       ((text.starts_with("//") || text.starts_with("/*")) && !path.ends_with(".csv"));
  if (is_json) text = without_json_comments(text);
  const Source& source = diagnostics.add_source(path, std::move(text));

  auto from_nni = is_json ? std::nullopt : nni::read_exported_csv(source, spec, diagnostics);
  const TrialRows rows =
      from_nni ? rows_in(std::move(*from_nni)) : (is_json ? json_rows : csv_rows)(source, spec, diagnostics);
  Importer(source, spec, diagnostics).import(rows, take);
  diagnostics.throw_if_errors();
  return diagnostics.warnings();
}

}  // namespace

ImportedTrials import_rows(const std::string& source, std::vector<TrialRow> rows, const Spec& spec) {
  std::string listing;
  for (TrialRow& row : rows) {
    row.offset = listing.size();
    listing += "trial " + printable(row.history["label"].string_or_empty()) + "\n";
  }
  Diagnostics diagnostics;
  const Source& lines = diagnostics.add_source(source, std::move(listing));
  ImportedTrials imported;
  Importer(lines, spec, diagnostics).import(rows_in(std::move(rows)), collector_for(imported));
  diagnostics.throw_if_errors();
  imported.warnings = diagnostics.warnings();
  return imported;
}

}  // namespace exchange

std::vector<std::string> read_trials(const std::string& path, const Spec& spec, const TrialSink& take) {
  std::string text = decode_unicode(read_named_file(path, "trials"));
  return exchange::import_text(path, std::move(text), spec, take);
}

ImportedTrials parse_trials(const std::string& path, std::string_view bytes, const Spec& spec) {
  ImportedTrials imported;
  imported.warnings = exchange::import_text(path, decode_unicode(bytes), spec, exchange::collector_for(imported));
  return imported;
}

}  // namespace trimtab
