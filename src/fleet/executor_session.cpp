#include "fleet/executor_session.h"

#include <algorithm>

#include "agent/protocol/home.h"
#include "executors/client_calls.h"
#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab::fleet {
namespace {

// How long an agent may be silent before its connection is opened anew. A network file system may take a minute to
// show what another host has written.
Millis timeout_for(Millis lost_after, bool through_files) {
  return std::clamp<Millis>(lost_after / 2, 4000, through_files ? 90'000 : 20'000);
}

// The line of stderr in which ssh or kubectl gives the cause, which is usually the last.
std::string cause_in(std::string_view errors) {
  const std::vector<std::string> lines = split(trim(errors), '\n');
  const auto found = std::find_if(lines.rbegin(), lines.rend(), [](const std::string& line) {
    return !line.starts_with("command terminated with exit code");
  });
  return found == lines.rend() ? "" : printable(trim(*found));
}

bool lacks_shell(const std::string& errors) {
  return mentions(errors, {"\"sh\": executable file not found", "sh: command not found", " sh: not found",
                           "'sh' is not recognized", "sh: Command not found"});
}

}  // namespace

bool is_unfit_for_agent(const TransferError& error) {
  return error.kind == TransferError::Kind::kUnfitHost || lacks_shell(error.errors) ||
         (mentions(error.errors, {"mkdir: "}) && mentions(error.errors, {"Permission denied", "Read-only file"}));
}

ExecutorSession::ExecutorSession(const FleetContext& context, Executor executor,
                                 std::function<void(const std::string&, const HostStatus&)> on_status,
                                 std::function<void(const ExecutorSession&)> on_outage_changed)
    : context_(&context),
      executor_(std::move(executor)),
      platform_(executor_.kind->make({.loop = context.loop,
                                      .experiment_id = context.configuration().experiment_id,
                                      .experiment_name = context.configuration().spec.name,
                                      .state_dir = context.state_dir,
                                      .options = executor_.options,
                                      .on_status = std::move(on_status),
                                      .on_outage =
                                          [this, changed = std::move(on_outage_changed)](const std::string& reason) {
                                            if (std::exchange(outage_, reason) != reason) changed(*this);
                                          }})),
      storage_(platform_->storage()),
      limiter_(*context.loop, storage_.most_connected) {
  if (terms().on_demand) read_precedents();
}

void ExecutorSession::read_precedents() {
  const std::optional<Millis> time_limit = context_->configuration().spec.limits.trial_time;
  // A job's time limit follows from the trial's, and a partition that took a short job may never start a long one.
  Millis same_limit_since = 0;
  if (is_state_folder(context_->state_dir)) {
    bool was_other = false;
    Journal::open_to_read(context_->state_dir)
        .for_each_configuration({0, INT64_MAX}, [&](const Event& event, std::int64_t) {
          if (was_other) same_limit_since = event.time;
          was_other = std::get<Configured>(event.body).configuration->spec.limits.trial_time != time_limit;
        });
    if (was_other) return;
  }
  for (const Trial& trial : context_->experiment->runs()) {
    for (const Attempt& attempt : trial.attempts) {
      if (attempt.pid == 0 || attempt.placement.executor != terms().key || attempt.started < same_limit_since) continue;
      const auto shares_host = [&attempt](const Worker& peer) { return peer.placement.host == attempt.placement.host; };
      add_precedent(attempt.placement.resources, 1 + std::ranges::count_if(attempt.peers, shares_host));
    }
  }
}

ExecutorSession::Size ExecutorSession::size_of(const Resources& each, std::int64_t workers) const {
  return {each.gpus, each.cpus, each.memory_bytes, workers, context_->configuration().spec.limits.trial_time};
}

void ExecutorSession::add_precedent(const Resources& each, std::int64_t workers) {
  precedents_.insert(size_of(each, workers));
}

bool ExecutorSession::has_precedent(const OpenHost& order) const {
  return precedents_.contains(size_of(order.resources, order.workers));
}

RemoteLayout ExecutorSession::layout_of(const HostId& host) const {
  const std::string& experiment_id = context_->configuration().experiment_id;
  if (has_shared_folder()) return {hosts_dir(context_->state_dir), host, experiment_id};
  return {storage_.root, home_for(experiment_id, host), experiment_id, storage_.installed_agent};
}

HostRequest ExecutorSession::request(const HostId& host, const std::string& name, const OpenHost& order) const {
  const RemoteLayout layout = layout_of(host);
  const Limits& limits = context_->configuration().spec.limits;
  const Millis linger = executor_.options["linger"].as_int();
  const Resources& each = order.resources;
  const auto workers = static_cast<double>(order.workers);
  HostRequest request{.name = name,
                      .resources = {static_cast<double>(gpus_for(order.workers, each)), each.cpus * workers,
                                    each.memory_bytes * order.workers},
                      .workers = order.workers,
                      .group = order.group,
                      .grace = limits.grace,
                      .trial_time = limits.trial_time,
                      .has_precedent = has_precedent(order)};
  if (has_shared_folder()) {
    prepare_shared_home(layout, context_->state_dir);
    request.script = script_in_shared_folder(layout, linger);
    for (const HostId& member : order.group)
      request.group_scripts.push_back(script_in_shared_folder(layout_of(member), linger));
    request.output_file = layout.home_path() + "/job.out";
  } else {
    const Millis keep = homes_outlive_hosts() ? 0 : executor_.options["keep_results"].maybe_int().value_or(0);
    request.script = script_awaiting_agent(layout, linger, keep);
    request.argv = layout.argv({"stay", "--linger", std::to_string(linger), "--keep", std::to_string(keep)});
  }
  return request;
}

AgentRoute ExecutorSession::route_to(const RemoteLayout& layout, const std::string& name,
                                     const std::string& role) const {
  if (has_shared_folder()) return {.program = {.argv = layout.argv({role}), .executable = "/proc/self/exe"}};
  if (!layout.installed_agent.empty()) return {.program = platform_->command(name, layout.argv({role}))};
  return {.program = platform_->command(name, {"sh"}), .layout = layout, .role = role, .login = platform_->login(name)};
}

std::unique_ptr<HostConnection> ExecutorSession::connect(const HostId& host, const std::string& name, bool salvage,
                                                         HostConnection::Handlers handlers) const {
  constexpr Millis kAgentTimeoutFactor = 3;  // so that it is the controller that closes a silent connection
  const RemoteLayout layout = layout_of(host);
  HostRoutes routes{.to_files = route_to(layout, name, "files")};
  if (has_shared_folder() && !salvage) {
    routes.mailbox = layout.home_path() + "/" + agent::home::kMailbox;
  } else {
    routes.to_agent = route_to(layout, name, terms().on_demand && !has_shared_folder() ? "attach" : "relay");
  }
  const Millis timeout = timeout_for(terms().lost_after, has_shared_folder());
  wire::Hello hello{.experiment_id = layout.experiment_id,
                    .options = executor_.options_of(host),
                    .want_gpus = !terms().on_demand && context_->configuration().spec.resources.gpus > 0,
                    .own_env = true,
                    .patience = kAgentTimeoutFactor * timeout,
                    .known = context_->known_for(host)};
  for (const std::string& variable : executor_.options["pass_env"].strings()) {
    if (const auto value = os::environment_variable(variable)) hello.env.push_back(variable + "=" + *value);
  }
  return std::make_unique<HostConnection>(
      *context_, HostConnection::Options{host, std::move(hello), terms().needs_transfer, salvage, storage_, timeout},
      make_transport(*context_->loop, std::move(routes), context_->state_dir), std::move(handlers));
}

std::string ExecutorSession::explain(const std::string& name, const TransferError& error) const {
  const std::string cause = cause_in(error.errors);
  if (lacks_shell(error.errors)) return "it has no `sh`, through which the agent is installed (" + cause + ")";
  std::string text = error.message;
  if (!cause.empty()) text = error.kind == TransferError::Kind::kClosed ? cause : text + " (" + cause + ")";
  const std::string advice = platform_->advice(name, error.errors);
  if (!advice.empty() && text.ends_with('.')) text.pop_back();
  return advice.empty() ? text : text + "; " + advice;
}

}  // namespace trimtab::fleet
