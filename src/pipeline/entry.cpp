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

std::string checked_digest(const Value& value) {
  if (!is_digest(value.as_string())) throw FormatError("not a digest");
  return value.as_string();
}

Entry entry_from_value(const Value& body) {
  Entry entry{.fingerprint = checked_digest(body.at("fingerprint")),
              .budget = Budget::from(body.at("limits")),
              .ingredients = body.at("ingredients"),
              .record = checked_digest(body.at("record")),
              .best = body.at("best"),
              .pipeline = body.at("pipeline").as_string(),
              .step = body.at("step").as_string(),
              .finished = body.at("finished").as_int(),
              .duration = body.at("duration").as_int()};
  for (const auto& [name, digest] : body.at("outputs").as_map())
    entry.outputs.push_back({name, checked_digest(digest)});
  return entry;
}

}  // namespace

bool Budget::covers(const Budget& other) const {
  const auto reaches = [](const auto& limit, const auto& wanted) { return !limit || (wanted && *limit >= *wanted); };
  return reaches(trials, other.trials) && reaches(time, other.time);
}

std::string Entry::digest_of(std::string_view output) const {
  const auto found = std::ranges::find(outputs, output, &NamedText::name);
  return found == outputs.end() ? "" : found->text;
}

std::vector<std::string> Entry::holdings() const {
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
  return fingerprint + "-" + spelled(budget.trials) + "-" + spelled(budget.time) + ".json";
}

std::string entry_text(const Entry& entry) {
  Value outputs = Value::map();
  for (const auto& [name, digest] : entry.outputs) outputs.set(name, digest);
  const std::string body = to_json(Value::map({{"fingerprint", entry.fingerprint},
                                               {"limits", entry.budget.stored()},
                                               {"ingredients", entry.ingredients},
                                               {"outputs", std::move(outputs)},
                                               {"record", entry.record},
                                               {"best", entry.best},
                                               {"pipeline", entry.pipeline},
                                               {"step", entry.step},
                                               {"finished", entry.finished},
                                               {"duration", entry.duration}}));
  return std::string(kBeforeId).append(hash_text(body)).append(kBeforeBody).append(body).append(kAfterBody);
}

std::optional<Entry> parse_entry(std::string_view text) {
  constexpr std::size_t kBodyStart = kBeforeId.size() + kHashLength + kBeforeBody.size();
  if (text.size() < kBodyStart + kAfterBody.size()) return std::nullopt;
  const std::string_view id = text.substr(kBeforeId.size(), kHashLength);
  const std::string_view body = text.substr(kBodyStart, text.size() - kBodyStart - kAfterBody.size());
  if (hash_text(body) != id) return std::nullopt;
  try {
    Entry entry = entry_from_value(parse_json(body));
    entry.id = id;
    return entry;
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
