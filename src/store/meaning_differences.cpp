#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/ingredients.h"
#include "core/json.h"
#include "store/meaning.h"

namespace trimtab {
namespace {

using Lines = std::vector<std::string>;

std::vector<std::string> keys_of_both(const Value& before, const Value& after) {
  std::vector<std::string> keys;
  for (const Member& member : before.members()) keys.push_back(member.key);
  for (const Member& member : after.members()) {
    if (before.find(member.key) == nullptr) keys.push_back(member.key);
  }
  return keys;
}

// Of a long text, the part from shortly before `offset` on.
std::string excerpt(const std::string& text, std::size_t offset) {
  constexpr std::size_t kLead = 40;
  constexpr std::size_t kLength = 120;
  if (text.size() <= kLength) return text.empty() ? "\"\"" : text;
  const std::size_t start = offset > kLead ? offset - kLead : 0;
  return (start > 0 ? "..." : "") + text.substr(start, kLength) + (start + kLength < text.size() ? "..." : "");
}

// Values are compared as JSON text, so NaN equals its stored form, and 1 differs from 1.0 as it does for a trial.
void compare(const std::string& name, const Value* before, const Value* after, Lines& lines) {
  if (before != nullptr && after != nullptr && before->is_map() && after->is_map()) {
    for (const std::string& key : keys_of_both(*before, *after)) {
      compare(fmt::format("{}.{}", name, key), before->find(key), after->find(key), lines);
    }
    return;
  }
  const auto json = [](const Value* value) { return value != nullptr ? to_json(*value) : "(not set)"; };
  if (json(before) == json(after)) return;
  const auto text = [&json](const Value* value) { return value != nullptr ? to_text(*value) : json(value); };
  const bool alike = text(before) == text(after);
  const std::string old_text = alike ? json(before) : text(before);
  const std::string new_text = alike ? json(after) : text(after);
  const auto offset = static_cast<std::size_t>(std::ranges::mismatch(old_text, new_text).in1 - old_text.begin());
  lines.push_back(fmt::format("{}: {} -> {}", name, excerpt(old_text, offset), excerpt(new_text, offset)));
}

std::map<std::string, std::string> hashes_by_path(const Value& listing) {
  std::map<std::string, std::string> hashes;
  for (const std::string& entry : listing.strings())
    hashes[entry.substr(entry.find(' ') + 1)] = entry.substr(0, entry.find(' '));
  return hashes;
}

void compare_files(const std::string& prefix, const Value& before, const Value& after, Lines& lines) {
  constexpr std::size_t kMostFiles = 20;
  const std::size_t limit = lines.size() + kMostFiles;
  std::map<std::string, std::string> old_hashes = hashes_by_path(before);
  for (const auto& [path, hash] : hashes_by_path(after)) {
    const auto old = old_hashes.extract(path);
    if (!old || old.mapped() != hash) lines.push_back(prefix + path + (old ? " changed" : " was added"));
  }
  for (const auto& [path, hash] : old_hashes) lines.push_back(prefix + path + " was removed");
  if (lines.size() <= limit) return;
  const std::string rest = "and " + count_of(static_cast<std::int64_t>(lines.size() - limit), "more file");
  lines.resize(limit);
  lines.push_back(rest);
}

// trimtab.tune hands over a function as two inputs: its pickle, whose bytes change with every line that moves, and a
// digest for each thing in it that does count.
constexpr std::string_view kPickleInput = "trimtab_pickle";
constexpr std::string_view kDigestsInput = "trimtab_digests";

void compare_digests(const Value& before, const Value& after, Lines& lines) {
  for (const std::string& part : keys_of_both(before, after)) {
    if (before[part] == after[part]) continue;
    lines.push_back(part + (before[part].is_null()  ? " is now used"
                            : after[part].is_null() ? " is no longer used"
                                                    : " changed"));
  }
}

// An input that was only moved or renamed is the same input.
void compare_input(const std::string& name, const Value& before, const Value& after, Lines& lines) {
  if (name == kPickleInput) return;
  if (name == kDigestsInput) {
    compare_digests(before["value"], after["value"], lines);
  } else if (before.is_null() || after.is_null()) {
    lines.push_back(fmt::format("inputs.{} was {}", name, after.is_null() ? "removed" : "added"));
  } else if (before["sha256"].is_null() || after["sha256"].is_null()) {
    const auto shown = [](const Value& input) { return input.find(input["sha256"].is_null() ? "value" : "name"); };
    compare("inputs." + name, shown(before), shown(after), lines);
    if (before["sha256"] != after["sha256"] && *shown(before) == *shown(after))
      lines.push_back("inputs." + name + " changed");
  } else if (before["sha256"] != after["sha256"]) {
    const std::string label = fmt::format("inputs.{}: {}", name, after["name"].as_string());
    const std::size_t known = lines.size();
    if (before["files"].is_list() && after["files"].is_list())
      compare_files(label + "/", before["files"], after["files"], lines);
    if (lines.size() == known) lines.push_back(label + " changed");
  }
}

void compare_objectives(const Value& before, const Value& after, Lines& lines) {
  if (before.items().size() != after.items().size()) {
    compare("objective", &before, &after, lines);
    return;
  }
  for (std::size_t index = 0; index < after.items().size(); ++index) {
    compare(after.items().size() == 1 ? "objective" : fmt::format("objective[{}]", index), &before.items()[index],
            &after.items()[index], lines);
  }
}

void compare_if_set(const std::string& name, const Value& before, const Value& after, Lines& lines) {
  compare(name, before.is_null() ? nullptr : &before, after.is_null() ? nullptr : &after, lines);
}

// The parameters that have only one value, with that value.
Value constants_of(const Space& space) {
  Value constants = Value::map();
  for (const Parameter& parameter : space.parameters()) {
    if (parameter.values.size() == 1) constants.set(parameter.name, parameter.values.front());
  }
  return constants;
}

// A parameter that is searched on either side is in each trial's record, so its change misleads nobody.
void compare_constants(const Space& before, const Space& after, Lines& lines) {
  const Value old_constants = constants_of(before);
  const Value new_constants = constants_of(after);
  for (const std::string& name : keys_of_both(old_constants, new_constants)) {
    const Value* old_value = old_constants.find(name);
    const Value* new_value = new_constants.find(name);
    const bool is_searched =
        old_value == nullptr ? before.index_of(name).has_value() : new_value == nullptr && after.index_of(name);
    if (!is_searched) compare("space." + name, old_value, new_value, lines);
  }
}

void compare_spellings(const Space& before, const Space& after, Lines& lines) {
  for (const Parameter& parameter : after.parameters()) {
    if (const auto index = before.index_of(parameter.name))
      compare_if_set("space." + parameter.name + ".argument", before[*index].argument, parameter.argument, lines);
  }
}

bool is_searched_in(const Space& space, const std::string& name) {
  const auto index = space.index_of(name);
  return index && space[*index].values.size() != 1;
}

// Each parameter's values in words, with its condition.
Value ranges_of(const Space& space) {
  Value ranges = Value::map();
  for (const Parameter& parameter : space.parameters()) {
    std::string text = parameter.is_numeric() ? parameter.describe() : to_json(parameter.values);
    for (const Condition& condition : parameter.when)
      text += fmt::format(" when {} is in {}", condition.parent, to_json(condition.any_of));
    if (!parameter.when_expression.empty()) text += " when " + parameter.when_expression;
    ranges.set(parameter.name, text);
  }
  return ranges;
}

// An executor's options are left out, since they may hold credentials.
Value executor_names(const Spec& spec) {
  std::vector<std::string> names;
  names.reserve(spec.executors.size());
  for (const Component& executor : spec.executors) names.push_back(executor.name);
  return join(names, ", ");
}

Lines made_printable(Lines lines) {
  for (std::string& line : lines) line = printable(line);
  return lines;
}

}  // namespace

std::vector<std::string> declared_differences(const Spec& before, const Spec& after) {
  Lines lines;
  const Value old_ingredients = declared_ingredients(before);
  const Value new_ingredients = declared_ingredients(after);
  for (const auto& [name, value] : new_ingredients.members()) {
    const Value& old_value = old_ingredients[name];
    // A sweep may move between this machine and a cluster, of which only one has an image.
    if (name == "image" && (old_value.is_null() || value.is_null())) continue;
    if (name == "objective") {
      compare_objectives(old_value, value, lines);
    } else {
      compare_if_set(key_of_ingredient(name), old_value, value, lines);
    }
  }
  compare_constants(before.space, after.space, lines);
  compare_spellings(before.space, after.space, lines);
  return made_printable(std::move(lines));
}

std::vector<std::string> search_differences(const Spec& before, const Spec& after) {
  Lines lines;
  const Value old_ranges = ranges_of(before.space);
  const Value new_ranges = ranges_of(after.space);
  for (const std::string& name : keys_of_both(old_ranges, new_ranges)) {
    const Value* old_range = old_ranges.find(name);
    const Value* new_range = new_ranges.find(name);
    // `declared_differences` has the constants.
    if (is_searched_in(before.space, name) || is_searched_in(after.space, name))
      compare("space." + name, old_range, new_range, lines);
  }
  const Value old_spec = to_value(before);
  const Value new_spec = to_value(after);
  for (const char* key : {"rules", "constraints", "defaults", "start_with", "repeat", "search", "scheduler", "seed",
                          "limits", "resources"})
    compare(key, &old_spec[key], &new_spec[key], lines);
  compare_if_set("executor", executor_names(before), executor_names(after), lines);
  return made_printable(std::move(lines));
}

std::vector<std::string> meaning_differences(const Value& before, const Value& after, bool knows_reads) {
  Lines lines;
  for (const std::string& name : keys_of_both(before["inputs"], after["inputs"])) {
    compare_input(name, before["inputs"][name], after["inputs"][name], lines);
  }
  if (before["code"].is_null() == after["code"].is_null()) {
    compare_files("", before["code"], after["code"], lines);
    compare_files("", before["files"], after["files"], lines);
    if (!knows_reads) compare_files("", before["sources"], after["sources"], lines);
  } else {
    lines.emplace_back(after["code"].is_null() ? "'code' was removed" : "'code' was added");
  }
  return made_printable(std::move(lines));
}

}  // namespace trimtab
