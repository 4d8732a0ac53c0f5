#include "fleet/fleet.h"

#include <sys/resource.h>

#include <algorithm>
#include <cstdio>

#include "core/layout.h"
#include "fleet/local_host.h"
#include "fleet/remote_host.h"
#include "os/worker_pool.h"
#include "store/ownership.h"
#include "store/state_folder.h"

namespace trimtab {

using fleet::ExecutorSession;
using fleet::RemoteHost;

namespace {

// A host takes eight descriptors, and the usual soft limit is 1,024.
void allow_many_descriptors() {
  constexpr rlim_t kEnough = 65'536;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, kEnough));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

struct Fleet::State {
  explicit State(fleet::FleetContext given) : context(std::move(given)), cleaners(*context.loop, 2) {}

  void add(const fleet::Executor& executor) {
    if (executor.kind == nullptr) {
      local = std::make_unique<fleet::LocalHost>(context, executor.component);
      return;
    }
    allow_many_descriptors();
    const auto on_status = [this](const std::string& name, const HostStatus& status) {
      RemoteHost* host = owner_of(name);
      if (host != nullptr && host->name() == name) host->on_status(status);
    };
    const auto on_outage_changed = [this](const ExecutorSession& changed) {
      for (const auto& [id, host] : hosts) {
        if (host->belongs_to(changed)) host->on_outage_changed();
      }
    };
    ExecutorSession& session = *(sessions[executor.terms.key] = std::make_unique<ExecutorSession>(
                                     context, executor, on_status, on_outage_changed));
    for (const auto& standing : executor.terms.hosts)
      hosts[standing.id] = std::make_unique<RemoteHost>(session, standing.id);
    if (!executor.terms.on_demand) return;
    ++platform_calls;
    session.platform().list([this, &session](const std::vector<std::string>& names) {
      for (const std::string& name : names) remove_if_stray(session, name);
      on_platform_call_done();
    });
  }

  // The host that the job or pod of this name serves. A pod that is made for a salvage has the host's name and an "r".
  [[nodiscard]] RemoteHost* owner_of(const std::string& name) const {
    auto found = hosts.find(name);
    if (found == hosts.end() && name.ends_with('r')) found = hosts.find(name.substr(0, name.size() - 1));
    return found == hosts.end() ? nullptr : found->second.get();
  }

  // A job or pod is stray if a crash came between the end of its last trial and its removal.
  void remove_if_stray(ExecutorSession& session, const std::string& name) {
    if (owner_of(name) != nullptr) return;
    ++platform_calls;
    session.platform().remove(name, [this] { on_platform_call_done(); });
  }

  void close(const HostId& id) {
    const auto found = hosts.find(id);
    if (found == hosts.end() || !closing.insert(id).second) return;
    found->second->close([this, id] {
      if (const RemoteHost& host = *hosts.at(id); host.has_home() && !host.is_made_on_demand())
        leftovers.push_back("the experiment's folder on " + id);
      hosts.erase(id);
      closing.erase(id);
      if (is_own_entry("hosts", id)) discard(fleet::hosts_dir(context.state_dir) + "/" + id);
      stop_if_finished();
    });
  }

  void discard(const std::string& path) {
    cleaners.run([path] { os::remove_tree(path); });
  }

  void drop_checkpoint(const CheckpointId& id) {
    cleaners.run([state_dir = context.state_dir, id] {
      if (is_checkpoint_foreign(state_dir, id)) return;
      os::remove_tree(layout::checkpoint_dir(state_dir, id));
      unmark_checkpoint(state_dir, id);
    });
  }

  void clear(const std::string& folder) {
    cleaners.run([folder] { remove_own_entries(folder); });
  }

  // The files are moved aside at once, since the trial may be about to start again.
  void drop_files(TrialId trial) {
    if (!made_trial_dir(context.state_dir, trial)) return;
    const std::string folder = layout::trial_dir(context.state_dir, trial);
    for (const std::string& files : {layout::written_files(folder), layout::written_above(folder)}) {
      const std::string trash_path = layout::work_dir(context.state_dir) + "/dropped-" + new_experiment_id();
      std::rename(files.c_str(), trash_path.c_str()) == 0 ? discard(trash_path) : os::remove_tree(files);
    }
  }

  void on_platform_call_done() {
    --platform_calls;
    stop_if_finished();
  }

  [[nodiscard]] bool is_finished() const { return closing.empty() && platform_calls == 0; }
  void stop_if_finished() const {
    if (finishing && is_finished()) context.loop->stop();
  }

  fleet::FleetContext context;
  os::WorkerPool cleaners;
  std::unique_ptr<fleet::LocalHost> local;
  std::map<std::string, std::unique_ptr<ExecutorSession>> sessions;
  std::map<HostId, std::unique_ptr<RemoteHost>> hosts;
  std::set<HostId> unflushed;
  std::set<HostId> closing;
  std::vector<std::string> leftovers;  // what could not be removed
  int platform_calls = 0;              // listings and removals that belong to no host
  bool finishing = false;
};

Fleet::Fleet(os::EventLoop& loop, const std::string& state_dir, const Experiment& experiment,
             const std::vector<fleet::Executor>& executors, OnNews on_news)
    : state_(std::make_unique<State>(fleet::FleetContext{&loop, state_dir, &experiment, {experiment, state_dir}})) {
  state_->context.known = KnownAttempts::of(experiment);
  state_->context.notify = [state = state_.get(), on_news = std::move(on_news)](const HostId& host, HostUpdate news) {
    if (std::holds_alternative<Welcome>(news)) state->context.reached.insert(host);
    if (!state->finishing) on_news(host, std::move(news));
  };
  if (std::ranges::any_of(executors, [](const fleet::Executor& executor) { return executor.terms.needs_transfer; })) {
    remove_own_entries(shipping::staging_dir(state_dir));
    state_->context.uploads =
        std::make_shared<fleet::Uploads>(fleet::list_uploads(experiment.configuration(), state_dir));
  }
  for (const fleet::Executor& executor : executors) state_->add(executor);
}

void Fleet::take_snapshot() {
  const auto sees_state_folder = [](const auto& session) { return !session.second->terms().needs_transfer; };
  if (state_->local || std::ranges::any_of(state_->sessions, sees_state_folder))
    state_->context.folders.take_snapshot();
}

Fleet::~Fleet() = default;

void Fleet::carry_out(Order order) {
  State& state = *state_;
  if (const auto* files = std::get_if<DropFiles>(&order.what)) {
    state.drop_files(files->trial);
  } else if (order.host.empty()) {
    auto& command = std::get<AgentCommand>(order.what);
    const auto* drop = std::get_if<DropCheckpoint>(&command);
    if (drop != nullptr) return state.drop_checkpoint(drop->id);
    if (state.local) state.local->send(std::move(command));
  } else if (const auto* open = std::get_if<OpenHost>(&order.what)) {
    if (state.hosts.contains(order.host)) return;
    state.hosts.emplace(order.host,
                        std::make_unique<RemoteHost>(*state.sessions.at(open->executor), order.host, *open));
  } else if (std::holds_alternative<CloseHost>(order.what)) {
    state.close(order.host);
  } else if (const auto host = state.hosts.find(order.host); host != state.hosts.end()) {
    host->second->carry_out(std::move(order.what));
    state.unflushed.insert(order.host);
  }
}

void Fleet::flush() {
  if (state_->local) state_->local->flush();
  for (const HostId& id : std::exchange(state_->unflushed, {})) {
    if (const auto host = state_->hosts.find(id); host != state_->hosts.end()) host->second->flush();
  }
}

void Fleet::reconnect() {
  if (state_->local) state_->local->reconnect();
  for (const auto& [id, host] : state_->hosts) host->reconnect();
}

std::vector<std::string> Fleet::finish() {
  constexpr Millis kTimeout = 30'000;
  State& state = *state_;
  state.finishing = true;
  if (state.local) state.local->dismiss();
  if (state.sessions.empty()) {
    state.context.folders.clear();
    return {};
  }

  std::set<HostId> busy;
  for (auto& [executor, hosts] : fleet::hosts_in_use(*state.context.experiment)) busy.merge(hosts);
  for (const auto& [id, host] : state.hosts) {
    if (!busy.contains(id)) state.close(id);
  }
  os::Timer timeout(*state.context.loop);
  timeout.start(kTimeout, [&state] { state.context.loop->stop(); });
  // This uses up a request to stop that came before this call.
  state.context.loop->stop();
  state.context.loop->run();
  if (!state.is_finished()) state.context.loop->run();
  state.context.folders.clear();
  state.clear(shipping::staging_dir(state.context.state_dir));
  if (state.hosts.empty()) state.clear(fleet::hosts_dir(state.context.state_dir));
  std::ranges::copy_if(state.closing, std::back_inserter(state.leftovers),
                       [&state](const HostId& id) { return state.hosts.at(id)->is_made_on_demand(); });
  return state.leftovers;
}

}  // namespace trimtab
