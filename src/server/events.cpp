#include <fmt/core.h>

#include <algorithm>

#include "core/json.h"
#include "server/api.h"
#include "views/trial_query.h"

namespace trimtab::server {
namespace {

constexpr Millis kKeepAlive = 10'000;
// When more trials have changed, a client does better to ask for the few that it shows.
constexpr std::size_t kMostTrialsSent = 100;

// Where a client stands, as an event's id spells it. What the waiting and running trials give as their reason depends
// on the run, on whether its controller lives, and on what has ended without one, which no event records.
struct Cursor {
  std::string experiment;
  std::int64_t revision = -1;
  std::string run_hash;

  static Cursor of(const ExperimentViews& views) {
    const RunStatus& status = views.experiment().status();
    const std::string run =
        fmt::format("{} {} {} {}", views.is_running(), name_of(status.state), status.waiting, views.uncollected());
    return {views.experiment().configuration().experiment_id, views.revision(),
            fmt::format("{:x}", std::hash<std::string>()(run))};
  }
  static Cursor parse(const std::string& id) {
    const std::vector<std::string> parts = split(id, '-');
    return parts.size() == 3 ? Cursor{parts[0], parse_integer(parts[1]).value_or(-1), parts[2]} : Cursor{};
  }
  [[nodiscard]] std::string text() const { return fmt::format("{}-{}-{}", experiment, revision, run_hash); }
};

// The trials that changed between two cursors. Nullopt when they are too many, or the client's copies are useless.
std::optional<std::vector<TrialId>> trials_to_send(ExperimentViews& views, const Cursor& from, const Cursor& to) {
  if (from.experiment != to.experiment || from.revision < 0 || from.revision > to.revision) return std::nullopt;
  if (from.revision < views.configured_at()) return std::nullopt;
  std::vector<TrialId> ids = views.journal().trials_changed({from.revision, to.revision}, kMostTrialsSent + 1);
  if (ids.size() > kMostTrialsSent) return std::nullopt;
  for (TrialId& id : ids) id = trial_of(id);
  if (from.run_hash != to.run_hash) {
    for (const Trial& trial : views.experiment().trials()) {
      if (trial.is_live() || std::ranges::any_of(trial.runs, &Trial::is_live)) ids.push_back(trial.id);
    }
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids.size() <= kMostTrialsSent ? std::optional(ids) : std::nullopt;
}

// The id, the name and the data of the event that brings a client from its cursor to the present.
std::string event_since(ExperimentViews& views, const Cursor& from) {
  const Cursor to = Cursor::of(views);
  const auto ids = trials_to_send(views, from, to);
  Value data = Value::map({{"revision", to.revision}, {"time", in_seconds(os::now_ms())}, {"status", views.status()}});
  if (ids) {
    Value& trials = data.set("trials", Value::list());
    for (const TrialId id : *ids) trials.push(listed_trial(views, views.experiment().trial(id)));
  }
  return fmt::format("id: {}\nevent: {}\ndata: {}\n\n", to.text(), ids ? "change" : "reset", to_json(data));
}

// One client's event stream. `next` gives the text to send, which is empty while nothing has changed.
class Subscription {
 public:
  Subscription(Catalog& catalog, std::string id, std::optional<std::string> step, const std::string& last_event_id,
               bool wants_heartbeat)
      : catalog_(&catalog),
        id_(std::move(id)),
        step_(std::move(step)),
        cursor_(Cursor::parse(last_event_id)),
        wants_heartbeat_(wants_heartbeat) {}

  std::string next() {
    const Millis now = os::monotonic_ms();
    if (last_poll_ && now - *last_poll_ < Reply::kStreamInterval) return "";
    std::string text = poll();
    last_poll_ = now;
    if (text.empty() && now - last_sent_ >= kKeepAlive)
      text = wants_heartbeat_ ? "event: heartbeat\ndata: {}\n\n" : ":\n\n";
    if (!text.empty()) last_sent_ = now;
    return text;
  }

 private:
  std::string poll() {
    try {
      if (const Value status = catalog_->status_if_pipeline(id_, step_); !status.is_null())
        return unless_repeated("pipeline", status);
      return sweep_event(*catalog_->follow(catalog_->sweep_dir(id_, step_)));
    } catch (const std::exception& error) {
      cursor_ = {};
      return unless_repeated("absent", Value::map({{"reason", error.what()}}));
    }
  }

  std::string unless_repeated(std::string_view name, const Value& data) {
    const std::string event = fmt::format("event: {}\ndata: {}\n\n", name, to_json(data));
    return std::exchange(last_notice_, event) == event ? "" : event;
  }

  std::string sweep_event(ExperimentCache& followed) {
    const ExperimentCache::Lock state = last_poll_ ? followed.lock_paced() : followed.lock();
    last_notice_.clear();
    const Cursor now = Cursor::of(state->views);
    // A new connection gets an event even if it missed nothing, which tells its client that it is up to date.
    if (last_poll_ && now.text() == cursor_.text()) return "";
    const Cursor from = std::exchange(cursor_, now);
    // Most clients stand at the same place, and can share one event.
    const std::string change = from.text() + ">" + now.text();
    if (state->last_event.first != change || !last_poll_) state->last_event = {change, event_since(state->views, from)};
    return state->last_event.second;
  }

  Catalog* catalog_;
  std::string id_;
  std::optional<std::string> step_;
  Cursor cursor_;
  bool wants_heartbeat_;  // a page cannot see comments, and so could not tell a quiet stream from a dead one
  std::string last_notice_;
  std::optional<Millis> last_poll_;
  Millis last_sent_ = os::monotonic_ms();
};

}  // namespace

Reply event_stream(Catalog& catalog, const Call& call) {
  static_cast<void>(catalog.state_dir(call.part("experiment")));  // refuses an unknown experiment
  const http::Request& request = call.request;
  const std::string last_id = request.header("last-event-id").value_or(request.parameter("last_event_id").value_or(""));
  auto subscription = std::make_shared<Subscription>(catalog, call.part("experiment"), request.parameter("step"),
                                                     last_id, request.parameter("heartbeat") == "true");
  return {{.body = "retry: 1000\n\n" + subscription->next(),
           .content_type = "text/event-stream",
           .headers = {{"X-Accel-Buffering", "no"}}},
          [subscription] { return subscription->next(); }};
}

}  // namespace trimtab::server
