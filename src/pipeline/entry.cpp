#include "pipeline/entry.h"

#include <algorithm>

#include "core/error.h"
#include "core/json.h"
#include "store/content_hash.h"

namespace trimtab {
namespace {

// The file is JSON, laid out so that the hashed part can be cut out without parsing.
constexpr std::string_view kBeforeId = R"({"sha256":")";
constexpr std::string_view kBeforeBody = R"(","entry":)";
constexpr std::string_view kAfterBody = "}\n";

}  // namespace

void fields(Of<Entry> auto& it, auto field) {
  field("fingerprint", it.fingerprint);
  field("limits", it.budget);
  field("ingredients", it.ingredients);
  field("outputs", it.outputs);
  field("record", it.record);
  field("best", it.best);
  field("verdict", it.verdict);
  field("pipeline", it.pipeline);
  field("step", it.step);
  field("finished", it.finished);
  field("duration", it.duration);
}

Value to_value(const NamedTexts& texts) {
  Value stored = Value::map();
  for (const auto& [name, text] : texts) stored.set(name, text);
  return stored;
}

void from_value(const Value& stored, NamedTexts& texts) {
  for (const auto& [name, text] : stored.members()) texts.push_back({name, text.as_string()});
}

Budget Budget::of(const Spec& spec) {
  const Limits& limits = spec.limits;
  const auto target = limits.target ? std::optional(-spec.objectives.front().loss_of(*limits.target)) : std::nullopt;
  return {limits.trials, limits.time, limits.runs, limits.patience, target};
}

Value Budget::stored() const { return write_fields(*this, {.with_blanks = true}); }

bool Budget::covers(const Budget& other) const {
  const auto reaches = [](const auto& limit, const auto& wanted) { return !limit || (wanted && *limit >= *wanted); };
  return reaches(trials, other.trials) && reaches(time, other.time) && reaches(runs, other.runs) &&
         reaches(patience, other.patience) && reaches(target, other.target);
}

std::string Entry::digest_of(std::string_view output) const {
  const auto found = std::ranges::find(outputs, output, &NamedText::name);
  return found == outputs.end() ? "" : found->text;
}

std::vector<std::string> Entry::referenced_digests() const {
  std::vector<std::string> digests{record};
  for (const NamedText& output : outputs) digests.push_back(output.text);
  const auto add_listing = [&digests](const Value& described) {
    if (described["files"].is_string()) digests.push_back(described["files"].as_string());
  };
  add_listing(ingredients["code"]);
  for (const Member& input : ingredients["inputs"].members()) add_listing(input.value);
  return digests;
}

std::string entry_file_name(const std::string& fingerprint, const Budget& budget) {
  const auto spelled = [](const auto& limit) { return limit ? std::to_string(*limit) : "none"; };
  std::string name = fingerprint + "-" + spelled(budget.trials) + "-" + spelled(budget.time);
  if (budget.runs || budget.patience || budget.target)
    name += "-" + spelled(budget.runs) + "-" + spelled(budget.patience) + "-" + to_json(budget.target);
  return name + ".json";
}

std::string entry_text(const Entry& entry) {
  const std::string body = to_json(write_fields(entry, {.with_blanks = true}));
  return std::string(kBeforeId).append(hash_text(body)).append(kBeforeBody).append(body).append(kAfterBody);
}

std::optional<Entry> parse_entry(std::string_view text) {
  constexpr std::size_t kBodyStart = kBeforeId.size() + kHashLength + kBeforeBody.size();
  if (text.size() < kBodyStart + kAfterBody.size()) return std::nullopt;
  const std::string_view id = text.substr(kBeforeId.size(), kHashLength);
  const std::string_view body = text.substr(kBodyStart, text.size() - kBodyStart - kAfterBody.size());
  if (hash_text(body) != id) return std::nullopt;
  try {
    const Value stored = parse_json(body);
    Entry entry{.id = std::string(id)};
    fields(entry, [&stored](std::string_view name, auto& field) {
      read_value(name == "verdict" ? stored[name] : stored.at(name), field);
    });
    // The digests become paths, and another user may have written the entry.
    const bool is_safe = is_digest(entry.fingerprint) && is_digest(entry.record) &&
                         std::ranges::all_of(entry.outputs, is_digest, &NamedText::text);
    return is_safe ? std::optional(std::move(entry)) : std::nullopt;
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

bool is_digest(std::string_view text) {
  return text.size() == kHashLength && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string short_digest(std::string_view digest) {
  constexpr std::size_t kShown = 12;
  return std::string(digest.substr(0, kShown));
}

}  // namespace trimtab
