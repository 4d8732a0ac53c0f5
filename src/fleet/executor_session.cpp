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
Millis patience_for(Millis lost_after, bool through_files) {
  return std::clamp<Millis>(lost_after / 2, 4000, through_files ? 90'000 : 20'000);
}

// The complaint of ssh or kubectl is usually its last line.
std::string complaint_in(std::string_view errors) {
  const std::vector<std::string> lines = split(trim(errors), '\n');
  const auto telling = std::find_if(lines.rbegin(), lines.rend(), [](const std::string& line) {
    return !line.starts_with("command terminated with exit code");
  });
  return telling == lines.rend() ? "" : printable(trim(*telling));
}

bool lacks_shell(const std::string& errors) {
  const auto says = [&errors](const char* text) { return errors.find(text) != std::string::npos; };
  return says("\"sh\": executable file not found") || says("sh: command not found") || says(" sh: not found") ||
         says("'sh' is not recognized") || says("sh: Command not found");
}

}  // namespace

bool is_unfit_for_agent(const TransferError& mishap) {
  return lacks_shell(mishap.errors) ||
         mentions(mishap.message, {"this trimtab runs on", "the agent cannot be installed"}) ||
         (mentions(mishap.errors, {"mkdir: "}) && mentions(mishap.errors, {"Permission denied", "Read-only file"}));
}

ExecutorSession::ExecutorSession(const FleetContext& site, Executor executor,
                                 std::function<void(const std::string&, const HostStatus&)> on_status,
                                 std::function<void(const ExecutorSession&)> on_outage_changed)
    : site_(&site),
      executor_(std::move(executor)),
      platform_(executor_.kind->make({.loop = site.loop,
                                      .experiment_id = site.configuration().experiment_id,
                                      .experiment_name = site.configuration().spec.name,
                                      .state_dir = site.state_dir,
                                      .options = executor_.options,
                                      .on_status = std::move(on_status),
                                      .on_outage =
                                          [this, changed = std::move(on_outage_changed)](const std::string& reason) {
                                            if (std::exchange(outage_, reason) != reason) changed(*this);
                                          }})),
      premises_(platform_->premises()),
      turns_(*site.loop, premises_.most_connected) {
  if (terms().on_demand) read_precedents();
}

void ExecutorSession::read_precedents() {
  const std::optional<Millis> time_limit = site_->configuration().spec.limits.trial_time;
  // A job's time limit follows from the trial's, and a partition that took a short job may never start a long one.
  Millis same_limit_since = 0;
  if (is_state_folder(site_->state_dir)) {
    bool was_other = false;
    Journal::open_to_read(site_->state_dir)
        .for_each_configuration({0, INT64_MAX}, [&](const Event& event, std::int64_t) {
          if (was_other) same_limit_since = event.time;
          was_other = std::get<Configured>(event.body).configuration->spec.limits.trial_time != time_limit;
        });
    if (was_other) return;
  }
  for (const Trial& trial : site_->experiment->trials()) {
    for (const Attempt& attempt : trial.attempts) {
      if (attempt.pid == 0 || attempt.placement.executor != terms().key || attempt.started < same_limit_since) continue;
      const auto shares_host = [&attempt](const Worker& peer) { return peer.placement.host == attempt.placement.host; };
      add_precedent(attempt.placement.resources, 1 + std::ranges::count_if(attempt.peers, shares_host));
    }
  }
}

ExecutorSession::Size ExecutorSession::size_of(const Resources& each, std::int64_t workers) const {
  return {each.gpus, each.cpus, each.memory_bytes, workers, site_->configuration().spec.limits.trial_time};
}

void ExecutorSession::add_precedent(const Resources& each, std::int64_t workers) {
  precedents_.insert(size_of(each, workers));
}

bool ExecutorSession::has_precedent(const OpenHost& order) const {
  return precedents_.contains(size_of(order.resources, order.workers));
}

RemoteLayout ExecutorSession::lodging(const HostId& host) const {
  const std::string& experiment_id = site_->configuration().experiment_id;
  RemoteLayout lodging{.root = premises_.root,
                       .home = home_for(experiment_id, host),
                       .experiment_id = experiment_id,
                       .installed_agent = premises_.installed_agent};
  if (!has_shared_folder()) return lodging;
  if (!terms().needs_transfer)
    return {.root = hosts_dir(site_->state_dir), .home = host, .experiment_id = experiment_id};
  if (lodging.root.starts_with("~/")) lodging.root.replace(0, 1, os::environment_variable("HOME").value_or(""));
  lodging.root = os::absolute_path(lodging.root, site_->configuration().folder);
  return lodging;
}

HostRequest ExecutorSession::request(const HostId& host, const std::string& name, const OpenHost& order) const {
  const RemoteLayout place = lodging(host);
  const Limits& limits = site_->configuration().spec.limits;
  const Millis linger = executor_.options["linger"].as_int();
  const Resources& each = order.resources;
  const auto workers = static_cast<double>(order.workers);
  HostRequest request{.name = name,
                      .resources = {static_cast<double>(cards_for(order.workers, each)), each.cpus * workers,
                                    each.memory_bytes * order.workers},
                      .workers = order.workers,
                      .group = order.group,
                      .grace = limits.grace,
                      .trial_time = limits.trial_time,
                      .has_precedent = has_precedent(order)};
  if (has_shared_folder()) {
    furnish_shared_home(place, site_->state_dir, terms().needs_transfer);
    request.script = script_in_shared_folder(place, linger);
    for (const HostId& member : order.group)
      request.group_scripts.push_back(script_in_shared_folder(lodging(member), linger));
    request.output_file = place.home_path() + "/job.out";
  } else {
    request.script = script_awaiting_agent(place, linger);
    request.argv = place.argv({"stay", "--linger", std::to_string(linger)});
  }
  return request;
}

Approach ExecutorSession::approach(const RemoteLayout& lodging, const std::string& name,
                                   const std::string& role) const {
  if (has_shared_folder()) return {.program = {.argv = lodging.argv({role}), .executable = "/proc/self/exe"}};
  if (!lodging.installed_agent.empty()) return {.program = platform_->command(name, lodging.argv({role}))};
  return {.program = platform_->shell(name), .lodging = lodging, .role = {role}, .login = platform_->login(name)};
}

HostConnection::Plan ExecutorSession::plan(const HostId& host, const std::string& name, bool salvage) const {
  constexpr Millis kAgentsPatience = 3;  // times ours, so that it is the controller that hangs up
  const RemoteLayout place = lodging(host);
  HostConnection::Plan plan{.host = host,
                            .to_files = approach(place, name, "files"),
                            .needs_transfer = terms().needs_transfer,
                            .salvage = salvage,
                            .premises = premises_,
                            .patience = patience_for(terms().lost_after, has_shared_folder())};
  if (has_shared_folder() && !salvage) {
    plan.mailbox = place.home_path() + "/" + agent::home::kMailbox;
  } else {
    plan.to_agent = approach(place, name, terms().on_demand && !has_shared_folder() ? "attach" : "relay");
  }
  plan.hello = {.experiment_id = place.experiment_id,
                .options = executor_.options_of(host),
                .want_gpus = !terms().on_demand && site_->configuration().spec.resources.gpus > 0,
                .own_env = true,
                .patience = kAgentsPatience * plan.patience,
                .known = site_->known_for(host)};
  for (const std::string& variable : executor_.options["pass_env"].strings()) {
    if (const auto value = os::environment_variable(variable)) plan.hello.env.push_back(variable + "=" + *value);
  }
  return plan;
}

std::string ExecutorSession::explain(const std::string& name, const TransferError& mishap) const {
  const std::string complaint = complaint_in(mishap.errors);
  if (lacks_shell(mishap.errors)) return "it has no `sh`, through which the agent is installed (" + complaint + ")";
  const bool is_bland = mishap.message.find("the connection") != std::string::npos;
  std::string text = complaint.empty() ? mishap.message
                     : is_bland        ? complaint
                                       : mishap.message + " (" + complaint + ")";
  const std::string advice = platform_->advice(name, mishap.errors);
  if (!advice.empty() && text.ends_with('.')) text.pop_back();
  return advice.empty() ? text : text + "; " + advice;
}

}  // namespace trimtab::fleet
