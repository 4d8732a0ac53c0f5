#include "session/requests.h"

#include "core/error.h"
#include "core/json.h"
#include "core/region.h"

namespace trimtab {

void fields(Of<PastTrial> auto& it, auto field) {
  field("params", it.params, kKeepTypes);
  field("metrics", it.metrics);
  field("state", it.state);
  field("step", it.step);
  field("history", it.history);
}

Engine& engine_of_sweep(Session& session) {
  const Spec& spec = session.experiment().spec();
  if (!spec.is_plain_step()) return session.engine();
  throw InputError("step '" + spec.name + "' is no sweep: change it in the config, or run it again with --force");
}

void ImportRequest::add(const PastTrial& trial) {
  trials.emplace_back(to_json(write_fields(trial, {.with_blanks = true}))).shrink_to_fit();
}

std::vector<TrialId> ImportRequest::apply(Session& session) const {
  // A long import is stored in parts, so that its events are not all in memory at once.
  constexpr std::size_t kTrialsPerStore = 4096;
  TrialImport importer = engine_of_sweep(session).begin_import(options);
  std::vector<TrialId> ids;
  for (const std::string& text : trials) {
    const auto id = importer.add(read_as<PastTrial>(parse_json(text)));
    if (!id) continue;
    ids.push_back(*id);
    if (ids.size() % kTrialsPerStore == 0) session.store();
  }
  return ids;
}

std::vector<TrialId> SpaceRequest::apply(Session& session) const {
  auto next = std::make_shared<Configuration>(session.experiment().configuration());
  next->spec.space = Space(space_from_value(space).parameters(), next->spec.space.rules());
  if (!next->spec.space.rules().empty() && !next->spec.space.region().conflicting_rules().empty())
    throw InputError("the sweep's rules allow no point of this space");
  next->spec.search = search;
  next->spec.start_with.clear();
  check_algorithms(next->spec);
  session.engine().configure({next});
  return {};
}

Value SteeringResult::json() const { return write_fields(*this, {.with_blanks = true}); }

std::vector<TrialId> carry_out(Session& session, const SteeringRequest& request) {
  return std::visit([&session](const auto& kind) { return kind.apply(session); }, request);
}

Value request_to_value(const SteeringRequest& request) {
  const auto write = []<typename Kind>(const Kind& kind) {
    Value sent = write_fields(kind, {.with_blanks = true});
    sent.as_map().insert(sent.as_map().begin(), {"do", Kind::kName});
    return sent;
  };
  return std::visit(write, request);
}

SteeringRequest request_from_value(const Value& sent) {
  const std::string& name = sent.at("do").as_string();
  const auto read = [&]<typename... Kinds>(std::variant<Kinds...> request) {
    const bool is_known = ((name == Kinds::kName && (request = read_as<Kinds>(sent), true)) || ...);
    if (!is_known) throw FormatError("unknown request '" + name + "'");
    return request;
  };
  return read(SteeringRequest());
}

}  // namespace trimtab
