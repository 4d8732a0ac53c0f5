#include "doctor/gang_probe.h"

#include <fmt/core.h>

#include <csignal>

#include "session/session.h"

namespace trimtab {
namespace {

// The shell's parent is a process of the agent, so no other program has to be on the host.
constexpr const char* kMeetingLine = R"("/proc/$PPID/exe" agent meet && echo '{"met": 1}' >>"$TRIMTAB_METRICS")";

Spec spec_for_meeting(Spec spec, const Component& executor, std::int64_t workers, Millis patience) {
  spec.command = {.line = kMeetingLine};
  spec.objectives = {{.metric = "met"}};
  spec.constraints.clear();
  spec.start_with = {Value::map()};
  spec.search = {.name = "random"};
  spec.scheduler = {.name = "none"};
  spec.limits = {.trials = 1, .concurrency = 1, .time = patience, .grace = spec.limits.grace};
  spec.workers = {.fixed = workers};
  spec.executors = {executor};
  spec.protocols = {};
  return spec;
}

std::string places_of(const Attempt& attempt) {
  std::vector<std::string> places;
  for (const HostRanks& ranks : ranks_by_host(attempt)) {
    const std::string& node = attempt.worker(ranks.first_rank).node;
    places.push_back(node.empty() ? ranks.host : node);
  }
  return join(places, ", ");
}

}  // namespace

std::optional<Check> probe_gang(const std::string& folder, Configuration configuration, const Component& executor,
                                std::int64_t workers, Millis patience, const WaitListener& on_wait) {
  configuration.spec = spec_for_meeting(std::move(configuration.spec), executor, workers, patience);
  configuration.experiment_id = new_experiment_id();
  Session session = Session::in_memory(folder);
  session.engine().configure({std::make_shared<Configuration>(std::move(configuration))});
  os::EventLoop loop;
  std::string wait;
  for (const int signal : {SIGINT, SIGTERM}) loop.on_signal(signal, [&] { session.interrupt("interrupted"); });
  const Session::RunReport report = session.run(loop, [&](std::span<const Event> events) {
    for (const Event& event : events) {
      const auto* delayed = std::get_if<AttemptDelayed>(&event.body);
      if (delayed != nullptr && !delayed->reason.empty()) on_wait(wait = delayed->reason);
      if (const auto* waiting = std::get_if<Waiting>(&event.body)) wait = waiting->reason;
    }
  });
  for (const std::string& left : report.hosts_left) on_wait(left + " could not be removed");

  const Experiment& experiment = session.experiment();
  if (experiment.status().state == RunState::kInterrupted) return std::nullopt;
  const Trial* trial = experiment.trials().empty() ? nullptr : &experiment.trials().front();
  if (trial == nullptr || trial->is_live()) {
    if (experiment.status().state == RunState::kFailed) return Check{"workers", false, experiment.status().reason};
    return Check{"workers", false, "the workers did not get that far" + (wait.empty() ? "" : ": " + wait),
                 "--wait allows more time"};
  }
  if (trial->has_failed()) {
    const bool has_run = !trial->attempts.empty() && trial->attempts.back().pid != 0;
    const std::string advice =
        executor.name == "ssh"
            ? "open the ports from 15000 to 28999 between the hosts, or give rank 0's host an `address`"
            : "workers must reach each other at the ports from 15000 to 28999";
    return Check{"workers", false, trial->reason, has_run ? advice : ""};
  }
  const Attempt& attempt = trial->attempts.back();
  return Check{"workers", true, fmt::format("{} on {} met at {}", workers, places_of(attempt), attempt.meeting_point)};
}

}  // namespace trimtab
