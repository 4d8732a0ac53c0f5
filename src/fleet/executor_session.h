#pragma once
#include <memory>
#include <set>
#include <string>
#include <tuple>

#include "fleet/connection_limiter.h"
#include "fleet/fleet_context.h"
#include "fleet/host_connection.h"
#include "fleet/remote_layout.h"

namespace trimtab::fleet {

// What one run's hosts of one executor other than `local` share: its platform, its limit on connections, and the
// knowledge of where the hosts keep their files and how to reach them.
class ExecutorSession {
 public:
  // `on_status` is as in PlatformContext. `on_outage_changed` is called after `outage` has changed.
  ExecutorSession(const FleetContext& context, Executor executor,
                  std::function<void(const std::string&, const HostStatus&)> on_status,
                  std::function<void(const ExecutorSession&)> on_outage_changed);

  [[nodiscard]] const FleetContext& context() const { return *context_; }
  [[nodiscard]] const ExecutorInfo& terms() const { return executor_.terms; }
  Platform& platform() { return *platform_; }
  ConnectionLimiter& limiter() { return limiter_; }
  [[nodiscard]] bool has_shared_folder() const { return executor_.kind->shared_folder; }
  [[nodiscard]] bool homes_outlive_hosts() const { return has_shared_folder() || storage_.outlives_host; }
  [[nodiscard]] RemoteLayout layout_of(const HostId& host) const;
  // Why the platform itself gives no answer. Empty while it answers.
  [[nodiscard]] const std::string& outage() const { return outage_; }

  // Whether an agent has answered on a host of that size, in this run or an earlier one.
  [[nodiscard]] bool has_precedent(const OpenHost& order) const;
  void add_precedent(const Resources& each, std::int64_t workers);

  // What to ask the platform for, to get a job or pod called `name` that serves the home of `host`. Throws os::Error.
  [[nodiscard]] HostRequest request(const HostId& host, const std::string& name, const OpenHost& order) const;
  // Starts connecting to that job or pod, or to a standing host.
  [[nodiscard]] std::unique_ptr<HostConnection> connect(const HostId& host, const std::string& name, bool salvage,
                                                        HostConnection::Handlers handlers) const;
  // One line for the user: what went wrong, and what to do about it.
  [[nodiscard]] std::string explain(const std::string& name, const TransferError& error) const;

 private:
  // GPUs, CPUs, memory, workers, and the trial's time limit.
  using Size = std::tuple<double, double, std::int64_t, std::int64_t, std::optional<Millis>>;

  void read_precedents();
  [[nodiscard]] Size size_of(const Resources& each, std::int64_t workers) const;
  [[nodiscard]] AgentRoute route_to(const RemoteLayout& layout, const std::string& name, const std::string& role) const;

  const FleetContext* context_;
  Executor executor_;
  std::unique_ptr<Platform> platform_;
  HostStorage storage_;
  ConnectionLimiter limiter_;
  std::string outage_;
  std::set<Size> precedents_;
};

// Whether the agent can never run on the host whose connection failed so.
bool is_unfit_for_agent(const TransferError& error);

// Holds the homes of hosts that share the state folder.
inline std::string hosts_dir(const std::string& state_dir) { return state_dir + "/hosts"; }

}  // namespace trimtab::fleet
