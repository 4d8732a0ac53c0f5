#pragma once
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "executors/kubernetes/errors.h"
#include "executors/kubernetes/pods.h"
#include "executors/kubernetes/workloads.h"

namespace trimtab::kubernetes {

// How far a host has come. A fault at a stage that another host of its size has passed is waited out.
enum class Stage : std::uint8_t { kNone, kWorkloadMade, kPodMade, kPodRan };

// Puts together what the watch, the listings and the events say of one host. They may overtake one another.
class HostView {
 public:
  // What the executor's options and earlier runs say of the host.
  struct Terms {
    bool restarts_in_place = false;
    Millis start_patience = 0;  // for a fault that may or may not pass, where no such pod has come further
    Millis lost_after = 0;      // for such a fault on one node, where pods have run before
    bool was_used = false;      // a trial has run in a pod of this host
  };

  explicit HostView(Terms terms) : terms_(terms) {}

  void see(Pod pod);
  void see_gone(const std::string& pod_uid);
  // The workload's status counts while the host has no pod.
  void see_workload(Workload workload);
  // All events about its workload and its pods.
  void see_events(std::vector<Value> events);
  // What may keep its workload from having a pod, for want of events.
  void see_warning(std::string warning);
  // Why a queue keeps its workload suspended.
  void see_queue(std::string reason) { queue_reason_ = std::move(reason); }
  // Forgets the workload and its pod, which are to be replaced by others of the same name.
  void start_over();
  void reset_deadline() { deadline_.reset(); }

  // The statuses that are new since the last call. `precedent` is the furthest that hosts of its size have come.
  std::vector<HostStatus> take_news(Millis now, Stage precedent = Stage::kNone);

  [[nodiscard]] const std::optional<Pod>& pod() const { return pod_; }
  [[nodiscard]] Stage stage() const { return stage_; }
  [[nodiscard]] bool has_ended() const { return reported_ && reported_->phase == HostStatus::Phase::kEnded; }
  [[nodiscard]] bool is_suspended() const { return !pod_ && workload_ && workload_->suspended; }
  // Whether the host is pending for a cause of which events may tell more.
  [[nodiscard]] bool needs_events() const { return !has_ended() && (!pod_ || pod_->unexplained || deadline_); }
  // What keeps the host from starting, in the cluster's own words. May be empty.
  [[nodiscard]] std::string error_text() const;
  // When the host is given up, if it has a fault that is being waited out.
  [[nodiscard]] std::optional<Millis> deadline() const { return has_ended() ? std::nullopt : deadline_; }

 private:
  // What is known of the present pod, or without one of the workload.
  struct Findings {
    std::string warning;
    bool is_refusal = false;       // the warning says why no pod was made
    std::string faulty_container;  // the last that had a fault; each has its own deadline
    std::string pull_error;
    bool pulls_again = false;  // a pull has begun since the last one failed
  };

  void retire_pod(Exit verdict);
  void forget_pod();
  [[nodiscard]] HostStatus explained_status() const;
  [[nodiscard]] std::optional<FaultKind> fault_kind() const;
  HostStatus current_status(Millis now, Stage precedent);

  Terms terms_;
  Stage stage_ = Stage::kNone;
  std::optional<Pod> pod_;
  bool pod_ran_ = false;
  std::set<std::string> past_pods_;
  std::optional<Workload> workload_;
  Findings findings_;
  std::string queue_reason_;
  std::optional<Millis> deadline_;
  std::optional<HostStatus> ending_;  // of the last pod, until it is reported
  std::optional<HostStatus> reported_;
};

}  // namespace trimtab::kubernetes
