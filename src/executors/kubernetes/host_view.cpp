#include "executors/kubernetes/host_view.h"

#include <utility>

#include "executors/client_calls.h"
#include "executors/host_status.h"

namespace trimtab::kubernetes {

void HostView::see(Pod pod) {
  if (past_pods_.contains(pod.uid)) return;
  if (pod_ && pod_->version > pod.version) return;
  if (pod_ && pod_->uid != pod.uid) see_gone(std::string(pod_->uid));
  if (!pod_) warning_.clear();
  pod_ = std::move(pod);
  const HostStatus::Phase phase = pod_->status.phase;
  pod_->status.returns = phase == HostStatus::Phase::kEnding && restarts_in_place_ && pod_->deleted;
  pod_ran_ = pod_ran_ || phase == HostStatus::Phase::kRunning || phase == HostStatus::Phase::kEnding;
  if (phase == HostStatus::Phase::kEnded) retire_pod(*pod_->status.verdict);
}

void HostView::see_gone(const std::string& pod_uid) {
  past_pods_.insert(pod_uid);
  if (!pod_ || pod_->uid != pod_uid) return;
  pod_->deleted = true;
  retire_pod(pod_->status.verdict.value_or(
      Exit{.cause = Exit::Cause::kPreempted, .detail = "pod " + pod_->name + " was deleted"}));
}

void HostView::retire_pod(Exit verdict) {
  past_pods_.insert(pod_->uid);
  const bool has_successor = restarts_in_place_ && pod_->deleted;
  if (!has_successor || pod_ran_) {
    ending_ = {.phase = has_successor ? HostStatus::Phase::kRequeued : HostStatus::Phase::kEnded,
               .verdict = std::move(verdict)};
  }
  workload_ = {.reason = "it waits for the pod that follows " + pod_->name};
  pod_.reset();
  pod_ran_ = false;
  warning_.clear();
}

void HostView::see_warning(const Value& event) {
  const bool about_pod = event["involvedObject"]["kind"] == "Pod";
  if (about_pod != pod_.has_value() || (about_pod && event["involvedObject"]["uid"] != pod_->uid)) return;
  warning_ = last_line_of(event["message"].string_or_empty());
  pod_is_refused_ = event["reason"] == "FailedCreate" && !mentions(warning_, {"exceeded quota"});
  // Each try at making a pod has a name of its own, which would make the same complaint look new.
  constexpr std::string_view kForbidden = " is forbidden: ";
  if (const std::size_t at = warning_.find(kForbidden); at != std::string::npos)
    warning_.erase(0, at + kForbidden.size());
}

HostStatus HostView::current_status(Millis now) {
  HostStatus status = pod_ ? pod_->status : workload_.value_or(HostStatus{});
  if (status.phase == HostStatus::Phase::kPending && needs_events() && !warning_.empty())
    status.reason += ": " + warning_;
  const bool stuck = pod_ ? pod_->stuck : pod_is_refused_ && !warning_.empty();
  if (!stuck || status.phase != HostStatus::Phase::kPending) {
    // Between two tries at a pull, a pod may look as if it were only starting.
    if (status.phase != HostStatus::Phase::kPending || !pod_) deadline_.reset();
    return status;
  }
  if (!deadline_) deadline_ = now + patience_;
  return now >= *deadline_ ? ended(Exit::Cause::kNotStarted, status.reason) : status;
}

std::vector<HostStatus> HostView::take_news(Millis now) {
  std::vector<HostStatus> news;
  const auto add = [&](const HostStatus& status) {
    if (!has_ended() && is_news(std::exchange(reported_, status), status)) news.push_back(status);
  };
  if (ending_) add(*std::exchange(ending_, std::nullopt));
  // A pod that is first seen on its way out can still be reached, and collected from.
  const bool is_ending = pod_ && pod_->status.phase == HostStatus::Phase::kEnding;
  if (is_ending && (!reported_ || reported_->phase == HostStatus::Phase::kPending))
    add({.phase = HostStatus::Phase::kRunning});
  if (pod_ || workload_) add(current_status(now));
  return news;
}

}  // namespace trimtab::kubernetes
