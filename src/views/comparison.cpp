#include "views/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/earlier_sweep.h"
#include "store/meaning.h"
#include "verdict/digits.h"
#include "verdict/regions.h"
#include "views/secrets.h"

namespace trimtab {
namespace {

using Lines = std::vector<std::string>;

// A 90% interval reaches this many standard errors to each side.
constexpr double kReach = 1.645;

// Null if the verdict has no finding of that kind.
Value finding_of(const Summary& summary, std::string_view kind) {
  const Value::List& findings = summary.verdict().as_list();
  const auto found =
      std::ranges::find_if(findings, [kind](const Value& one) { return one["kind"].as_string() == kind; });
  return found == findings.end() ? Value() : *found;
}

Value facts_of(const ComparedSweep& sweep) {
  const Value status = sweep.summary->status();
  Value facts = Value::map({{"label", sweep.label}});
  for (const char* key : {"name", "dir", "state", "objective", "counts", "runs", "elapsed", "best", "verdict"})
    facts.set(key, status[key]);
  return facts;
}

// A secret becomes `stand_in` where the other spec does not have the same one.
Spec without_secrets(Spec spec, const Spec& other, const char* stand_in) {
  for (NamedText& variable : spec.env) {
    if (!names_secret(variable.name)) continue;
    const auto same = [&](const NamedText& one) { return one.name == variable.name && one.text == variable.text; };
    variable.text = std::ranges::any_of(other.env, same) ? "[hidden]" : stand_in;
  }
  return spec;
}

// A file that only one sweep's trials have read may be the same for both, so only shared paths are compared.
void compare_reads(const ProjectFiles& one, const ProjectFiles& other, Lines& changed, Lines& unknown) {
  for (const FileRead& read : other.reads) {
    const auto same = std::ranges::lower_bound(one.reads, read.path, {}, &FileRead::path);
    if (same == one.reads.end() || same->path != read.path || read.written || same->written) continue;
    // A listed folder has no content of its own, and the files that trials read in it have their own entries.
    if (read.listed && same->listed) continue;
    if (read.sha256.empty() && same->sha256.empty()) {
      unknown.push_back(printable(read.path));
    } else if (read.sha256 != same->sha256) {
      changed.push_back(printable(read.path) + " changed");
    }
  }
}

// The meaning of a pipeline's step is the ingredients of its fingerprint, which hold one digest for a whole folder.
bool is_of_step(const Value& meaning) { return meaning["code"].is_map() || meaning.find("search") != nullptr; }

Lines compare_meanings(const Value& one, const Value& other, Lines& unknown) {
  if (!is_of_step(one) && !is_of_step(other)) return meaning_differences(one, other);
  Lines changed;
  if (is_of_step(one) != is_of_step(other)) {
    unknown.emplace_back("the code and the inputs, of which a pipeline's step keeps only digests");
    return changed;
  }
  for (const char* key : {"code", "inputs", "fingerprint"}) {
    if (one[key] != other[key]) changed.push_back(fmt::format("'{}' changed", key));
  }
  return changed;
}

std::string source_names(const Summary& summary) {
  Lines names;
  for (const EarlierSweep& source : earlier_sweeps_from(summary.configuration().sources)) names.push_back(source.name);
  return names.empty() ? "(not set)" : printable(join(names, ", "));
}

Value differences_between(const Summary& first, const Summary& other) {
  Lines in_results = declared_differences(without_secrets(first.spec(), other.spec(), "[a secret]"),
                                          without_secrets(other.spec(), first.spec(), "[another secret]"));
  Lines unknown;
  Lines files = compare_meanings(first.configuration().meaning, other.configuration().meaning, unknown);
  compare_reads(first.load_project_files(), other.load_project_files(), files, unknown);
  for (const std::string& line : files) {
    if (std::ranges::count(in_results, line) == 0) in_results.push_back(line);
  }
  Lines in_search = search_differences(first.spec(), other.spec());
  if (source_names(first) != source_names(other))
    in_search.push_back(fmt::format("learn_from: {} -> {}", source_names(first), source_names(other)));
  return Value::map({{"results", Value::list_of(in_results)},
                     {"search", Value::list_of(in_search)},
                     {"unchecked", Value::list_of(unknown)}});
}

// The standard error of the best value. Nullopt if nothing is known of the noise.
std::optional<double> error_of(const Value& best, const Value& noise) {
  if (const Value& interval = best["interval"]; interval.is_list())
    return (interval.items().back().as_number() - interval.items().front().as_number()) / (2 * kReach);
  return noise["sd"].is_null() ? std::nullopt : std::optional(noise["sd"].as_number());
}

// Empty if the two best values can be subtracted.
std::string obstacle_between(const ComparedSweep& first, const ComparedSweep& other) {
  const Objective& one = first.summary->spec().objectives.front();
  const Objective& two = other.summary->spec().objectives.front();
  if (one.metric != two.metric || one.goal != two.goal) return "their objectives differ";
  for (const ComparedSweep* sweep : {&first, &other}) {
    const Trial* best = sweep->summary->best_trial();
    if (best == nullptr) return sweep->label + " has no best trial";
    if (!std::isfinite(best->result.value(sweep->summary->spec().objectives.front()).value_or(NAN)))
      return fmt::format("that of {} is not finite", sweep->label);
  }
  return "";
}

// The better sweep's value was chosen from many, so its luck counts against it.
Value gap_between(const ComparedSweep& first, const ComparedSweep& other, bool is_same_task) {
  Value gap = Value::map({{"gain", {}}, {"margin", {}}, {"beyond_noise", {}}});
  if (const std::string obstacle = obstacle_between(first, other); !obstacle.empty()) {
    gap.set("text", fmt::format("The best values of {} and {} cannot be compared, since {}.", first.label, other.label,
                                obstacle));
    return gap;
  }
  const Objective& objective = first.summary->spec().objectives.front();
  const Value old_best = first.summary->trial(*first.summary->best_trial());
  const Value new_best = other.summary->trial(*other.summary->best_trial());
  const Value old_noise = finding_of(*first.summary, "noise");
  const Value new_noise = finding_of(*other.summary, "noise");
  const double gain =
      objective.loss_of(old_best["value"].as_number()) - objective.loss_of(new_best["value"].as_number());
  gap.set("gain", gain);
  std::string text =
      gain == 0 ? fmt::format("{} and {} have the same best {}", first.label, other.label, objective.metric)
                : fmt::format("The best {} of {} is {} {} than that of {}", objective.metric, other.label,
                              verdict::format_estimate(std::abs(gain)), gain > 0 ? "better" : "worse", first.label);
  const auto old_error = error_of(old_best, old_noise);
  const auto new_error = error_of(new_best, new_noise);
  if (old_error && new_error) {
    const Value& luck = (gain > 0 ? new_noise : old_noise)["luck"];
    const double margin = (kReach * std::hypot(*old_error, *new_error)) + (luck.is_null() ? 0 : luck.as_number());
    gap.set("margin", margin);
    gap.set("beyond_noise", std::abs(gain) > margin);
    if (gain != 0)
      text += std::abs(gain) > margin ? ", which is more than noise explains" : ", which noise could explain";
  } else if (gain != 0) {
    text += ", but their noise is unknown";
  }
  gap.set("text", text + (is_same_task ? "." : ". Their trials did not run the same thing, which may be the cause."));
  return gap;
}

}  // namespace

Value comparison_view(std::span<const ComparedSweep> sweeps) {
  Value facts = Value::list();
  Value contrasts = Value::list();
  std::vector<verdict::LabelledSweep> readers;
  Secrets secrets;
  for (const ComparedSweep& sweep : sweeps) {
    facts.push(facts_of(sweep));
    readers.push_back({sweep.label, sweep.summary->reader()});
    secrets.add_those_of(sweep.summary->spec());
    if (&sweep == &sweeps.front()) continue;
    Value differences = differences_between(*sweeps.front().summary, *sweep.summary);
    Value contrast = Value::map({{"sweep", sweep.label}});
    contrast.set("gap", gap_between(sweeps.front(), sweep, differences["results"].items().empty()));
    contrast.set("differences", std::move(differences));
    contrasts.push(std::move(contrast));
  }
  secrets.hide(facts);
  return Value::map({{"sweeps", std::move(facts)},
                     {"contrasts", std::move(contrasts)},
                     {"parameters", verdict::best_regions(readers)}});
}

}  // namespace trimtab
