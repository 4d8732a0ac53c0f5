#pragma once
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "executors/kubernetes/pods.h"

namespace trimtab::kubernetes {

// Puts together what the watch, the listings and the events say of one host. They may overtake one another.
class HostView {
 public:
  // `patience` is how long a fault that keeps its pod from starting may last.
  HostView(bool restarts_in_place, Millis patience) : restarts_in_place_(restarts_in_place), patience_(patience) {}

  void see(Pod pod);
  void see_gone(const std::string& pod_uid);
  // What holds while it has no pod.
  void see_workload(HostStatus status) { workload_ = std::move(status); }
  // A Warning event about its workload or its pod.
  void see_warning(const Value& event);

  // The statuses that are new since the last call.
  std::vector<HostStatus> take_news(Millis now);

  [[nodiscard]] const std::optional<Pod>& pod() const { return pod_; }
  [[nodiscard]] bool has_ended() const { return reported_ && reported_->phase == HostStatus::Phase::kEnded; }
  // Whether it is pending for a cause that no pod's status shows.
  [[nodiscard]] bool needs_events() const { return !has_ended() && (!pod_ || pod_->unexplained); }
  // When its patience ends, while it is being tried.
  [[nodiscard]] std::optional<Millis> deadline() const { return has_ended() ? std::nullopt : deadline_; }

 private:
  void retire_pod(Exit verdict);
  HostStatus current_status(Millis now);

  bool restarts_in_place_;
  Millis patience_;
  std::optional<Pod> pod_;
  bool pod_ran_ = false;
  std::set<std::string> past_pods_;
  std::optional<HostStatus> workload_;
  std::string warning_;
  bool pod_is_refused_ = false;
  std::optional<Millis> deadline_;
  std::optional<HostStatus> ending_;  // of the last pod, until it is reported
  std::optional<HostStatus> reported_;
};

}  // namespace trimtab::kubernetes
