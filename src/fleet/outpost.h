#pragma once
#include <memory>
#include <set>
#include <string>
#include <tuple>

#include "fleet/lodging.h"
#include "fleet/site.h"
#include "fleet/turns.h"
#include "fleet/visit.h"

namespace trimtab::fleet {

// An executor other than `local`, at work. It knows where its hosts keep their files, and the ways there.
class Outpost {
 public:
  // `on_status` is as in PlatformContext. `on_outage_changed` is called after `outage` has changed.
  Outpost(const Site& site, Executor executor, std::function<void(const std::string&, const HostStatus&)> on_status,
          std::function<void(const Outpost&)> on_outage_changed);

  [[nodiscard]] const Site& site() const { return *site_; }
  [[nodiscard]] const ExecutorTerms& terms() const { return executor_.terms; }
  Platform& platform() { return *platform_; }
  Turns& turns() { return turns_; }
  [[nodiscard]] bool has_shared_folder() const { return executor_.kind->shared_folder; }
  [[nodiscard]] bool homes_outlive_hosts() const { return has_shared_folder() || premises_.outlives_host; }
  [[nodiscard]] Lodging lodging(const HostId& host) const;
  // Why the platform itself gives no answer. Empty while it answers.
  [[nodiscard]] const std::string& outage() const { return outage_; }

  // Whether an agent has answered on a host of that size, in this run or an earlier one.
  [[nodiscard]] bool has_precedent(const OpenHost& order) const;
  void add_precedent(const Resources& each, std::int64_t workers);

  // For a job or pod called `name` that serves the home of `host`. Throws os::Error.
  [[nodiscard]] HostRequest request(const HostId& host, const std::string& name, const OpenHost& order) const;
  [[nodiscard]] Visit::Plan plan(const HostId& host, const std::string& name, bool salvage) const;
  // One line: what went wrong, and what to do about it.
  [[nodiscard]] std::string explain(const std::string& name, const Mishap& mishap) const;

 private:
  using Size =
      std::tuple<double, double, std::int64_t, std::int64_t, std::optional<Millis>>;  // GPUs, CPUs, memory, workers

  void read_precedents();
  [[nodiscard]] Size size_of(const Resources& each, std::int64_t workers) const;
  [[nodiscard]] Approach approach(const Lodging& lodging, const std::string& name, const std::string& role) const;

  const Site* site_;
  Executor executor_;
  std::unique_ptr<Platform> platform_;
  Premises premises_;
  Turns turns_;
  std::string outage_;
  std::set<Size> precedents_;
};

// Whether the agent can never run on the host whose connection failed so.
bool is_unfit_for_agent(const Mishap& mishap);

// Holds the homes of hosts that share the state folder.
inline std::string hosts_dir(const std::string& state_dir) { return state_dir + "/hosts"; }

}  // namespace trimtab::fleet
