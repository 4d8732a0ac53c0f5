#include "agent/reporting/report_line.h"

#include <algorithm>
#include <cmath>

#include "agent/reporting/nni_protocol.h"
#include "core/error.h"
#include "core/json.h"
#include "core/json_types.h"

namespace trimtab::agent {
namespace {

constexpr std::size_t kExcerptBytes = 80;
constexpr std::size_t kLongestRemark = 500;
constexpr int kMostFailedSearches = 50;  // each may read the rest of the line

std::optional<Value> parse_object(std::string_view text) {
  try {
    Value value = parse_json(text);
    return value.is_map() ? std::optional(std::move(value)) : std::nullopt;
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

// In `{"eval": {"reward": 1}, "lo` the inner object is a piece of a torn report, not a report.
bool is_nested(std::string_view before, const Value& object) {
  return trim(before).ends_with("\":") && object.find("step") == nullptr;
}

// The text of each of an object's members. Its braces are balanced.
std::vector<std::string_view> members_of(std::string_view object) {
  std::vector<std::string_view> members;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 1, start = 1; at < object.size(); ++at) {
    const char sign = object[at];
    if (quoted || sign == '"') {
      at += quoted && sign == '\\' ? 1 : 0;
      quoted = sign == '"' ? !quoted : quoted;
    } else if (at + 1 == object.size() || (sign == ',' && depth == 0)) {
      members.push_back(trim(object.substr(start, at - start)));
      start = at + 1;
    } else {
      depth += static_cast<int>(sign == '{' || sign == '[' || sign == '(') -
               static_cast<int>(sign == '}' || sign == ']' || sign == ')');
    }
  }
  return members;
}

// For a whole object of which some members cannot be read. A piece without a name, as the 5 of `"loss": 0,5`, spoils
// the member before it.
std::optional<Finding> read_valid_members(std::string_view object) {
  Value valid = Value::map();
  std::string_view invalid;
  std::vector<std::string_view> members = members_of(object);
  std::erase(members, "");
  for (std::size_t index = 0; index < members.size(); ++index) {
    const bool is_whole = index + 1 == members.size() || members[index + 1].starts_with('"');
    auto read = is_whole ? parse_object("{" + std::string(members[index]) + "}") : std::nullopt;
    if (read) std::ranges::move(read->as_map(), std::back_inserter(valid.as_map()));
    if (!read && invalid.empty()) invalid = members[index];
  }
  if (valid.members().empty()) return std::nullopt;
  Finding finding = read_report(std::move(valid));
  if (!invalid.empty()) finding.remark = "ignored a part of a report that cannot be read as JSON: " + excerpt(invalid);
  return finding;
}

std::vector<Finding> recover_objects(std::string_view line) {
  std::vector<Finding> findings;
  std::size_t done = 0;
  const auto skip_to = [&](std::size_t end) {
    const std::string_view skipped = trim(line.substr(done, end - done));
    if (skipped.empty()) return;
    findings.push_back(
        {.remark = "ignored text in TRIMTAB_METRICS that is not a JSON object: " + excerpt(skipped), .end = end});
  };
  int failures = 0;
  for (std::size_t at = line.find('{'); at != std::string_view::npos && failures < kMostFailedSearches;) {
    const std::string_view candidate = leading_object(line.substr(at));
    auto object = candidate.empty() ? std::nullopt : parse_object(candidate);
    if (object && !is_nested(line.substr(done, at - done), *object)) {
      skip_to(at);
      done = at + candidate.size();
      findings.push_back(read_report(std::move(*object)));
      findings.back().end = done;
    } else {
      ++failures;
    }
    at = line.find('{', at + (object ? candidate.size() : 1));
  }
  skip_to(line.size());
  return findings;
}

std::optional<std::int64_t> as_step(const Value& value) {
  if (value.is_int()) return value.as_int() >= 0 ? std::optional(value.as_int()) : std::nullopt;
  const double number = value.is_number() ? value.as_number() : -1;
  return number >= 0 && number < 9e18 && number == std::floor(number) ? std::optional(std::llround(number))
                                                                      : std::nullopt;
}

bool is_nested_within(const Value& value, int levels) {
  const auto is_within = [levels](const Value& inner) { return levels > 0 && is_nested_within(inner, levels - 1); };
  if (value.is_map()) return std::ranges::all_of(value.as_map(), is_within, &Member::value);
  return !value.is_list() || std::ranges::all_of(value.as_list(), is_within);
}

Finding read_declaration(const Value& object) try {
  constexpr int kDeepest = 32;
  if (!is_nested_within(object, kDeepest)) throw FormatError("it is nested too deeply");
  const auto map_at = [&object](std::string_view key) {
    const Value member = typed_member(object, key);
    return member.is_null() ? member : Value(member.as_map());
  };
  return {.remark = printable(valid_utf8(object["warning"].string_or_empty().substr(0, kLongestRemark))),
          .declaration = Declaration{
              .params = map_at("params"),
              .ranges = map_at("ranges"),
              .attributes = map_at("attributes"),
              .pruned = printable(valid_utf8(object["pruned"].string_or_empty().substr(0, kLongestRemark)))}};
} catch (const FormatError& error) {
  return {.remark = "ignored a declaration: " + printable(error.what())};
}

}  // namespace

std::string excerpt(std::string_view text) {
  return "'" + printable(valid_utf8(text.substr(0, kExcerptBytes))) + (text.size() > kExcerptBytes ? "...'" : "'");
}

Finding read_report(Value object) {
  if (const Value& declared = object["_declared"]; declared.is_map()) return read_declaration(declared);
  Finding finding{.heeds_stop = object["_stopping"].is_true(), .params_read = object["_read"]};
  Report report{.awaits_verdict = object["_wait"].is_true(),
                .final = object["_final"].is_true(),
                .restored = object["_restored"].is_true(),
                .new_pass = object["_new_pass"].is_true()};
  if (const Value& invalid = object["_left_out"]; invalid.is_string())
    finding.remark = printable(invalid.as_string().substr(0, kLongestRemark));
  if (const Value& step = object["step"]; !step.is_null()) {
    report.step = as_step(step);
    if (!report.step)
      finding.remark =
          "ignored a report's 'step', which must be a whole number from 0 up (found " + excerpt(to_json(step)) + ")";
  }
  if (const Value& path = object["checkpoint"]; path.is_string() && !path.as_string().empty()) {
    finding.checkpoint_path = path.as_string();
  } else if (!path.is_null()) {
    finding.remark = "ignored a report's 'checkpoint', which must be a path (found " + excerpt(to_json(path)) + ")";
  }
  // Nothing can follow for a step that has no name, or whose checkpoint is saved.
  report.provisional = report.step && finding.checkpoint_path.empty() && !report.awaits_verdict && !report.final &&
                       !object["_done"].is_true();
  std::erase_if(object.as_map(), [](const Member& member) {
    return member.key.starts_with('_') || member.key == "step" || member.key == "checkpoint";
  });
  if (!object.as_map().empty() || report.step || !finding.checkpoint_path.empty()) {
    report.metrics = std::move(object);
    finding.report = std::move(report);
  }
  return finding;
}

std::vector<Finding> read_report_line(std::string_view line) {
  if (auto frame = read_nni_frame(line)) return {std::move(*frame)};
  auto object = line.starts_with('{') ? parse_object(line) : std::nullopt;
  std::optional<Finding> whole;
  if (object) {
    whole = read_report(std::move(*object));
  } else if (line.starts_with('{') && leading_object(line) == trim(line)) {
    whole = read_valid_members(trim(line));
  }
  if (!whole) return recover_objects(line);
  std::vector<Finding> findings;
  findings.push_back(std::move(*whole));
  findings.back().end = line.size();
  return findings;
}

}  // namespace trimtab::agent
