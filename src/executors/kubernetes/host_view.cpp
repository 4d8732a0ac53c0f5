#include "executors/kubernetes/host_view.h"

#include <algorithm>
#include <utility>

#include "executors/client_calls.h"
#include "executors/platform.h"

namespace trimtab::kubernetes {
namespace {

using Phase = HostStatus::Phase;

// The event's time, in a form that sorts as text.
std::string time_of(const Value& event) {
  return (event["lastTimestamp"].is_null() ? event["eventTime"] : event["lastTimestamp"]).string_or_empty();
}

// Each try at making a pod has a name of its own, which would make the same error look new.
std::string without_pod_name(std::string refusal) {
  constexpr std::string_view kForbidden = " is forbidden: ";
  if (const std::size_t at = refusal.find(kForbidden); at != std::string::npos)
    refusal.erase(0, at + kForbidden.size());
  return refusal;
}

}  // namespace

void HostView::see(Pod pod) {
  if (past_pods_.contains(pod.uid)) return;
  if (pod_ && pod_->version > pod.version) return;
  if (pod_ && pod_->uid != pod.uid) see_gone(std::string(pod_->uid));
  if (!pod_) forget_pod();
  pod_ = std::move(pod);
  if (pod_->fault != Pod::Fault::kNone && pod_->faulty_container != findings_.faulty_container) {
    findings_ = {.faulty_container = pod_->faulty_container};
    deadline_.reset();
  }
  if (pod_->fault == Pod::Fault::kPull) findings_.pull_error = pod_->error_text;
  const Phase phase = pod_->status.phase;
  pod_->status.returns = phase == Phase::kEnding && terms_.restarts_in_place && pod_->deleted;
  pod_ran_ = pod_ran_ || phase == Phase::kRunning || phase == Phase::kEnding;
  stage_ = std::max(stage_, pod_ran_ ? Stage::kPodRan : Stage::kPodMade);
  if (phase == Phase::kEnded) retire_pod(*pod_->status.verdict);
}

void HostView::see_gone(const std::string& pod_uid) {
  past_pods_.insert(pod_uid);
  if (!pod_ || pod_->uid != pod_uid) return;
  pod_->deleted = true;
  retire_pod(pod_->status.verdict.value_or(
      Exit{.cause = Exit::Cause::kPreempted, .detail = "pod " + pod_->name + " was deleted"}));
}

// A pod that is deleted before it ran has interrupted no trial, and its workload tells whether another follows. One
// does when a queue has only suspended the Job, which then keeps its place there.
void HostView::retire_pod(Exit verdict) {
  const bool has_successor = terms_.restarts_in_place && pod_->deleted;
  const bool may_have_successor = pod_->deleted && !terms_.was_used && verdict.cause == Exit::Cause::kPreempted;
  if (pod_ran_ || !(has_successor || may_have_successor))
    ending_ = {.phase = has_successor ? Phase::kRequeued : Phase::kEnded, .verdict = std::move(verdict)};
  workload_ = {.status = {.reason = "it waits for the pod that follows " + pod_->name}};
  forget_pod();
}

void HostView::forget_pod() {
  if (pod_) past_pods_.insert(pod_->uid);
  pod_.reset();
  pod_ran_ = false;
  findings_ = {};
  queue_reason_.clear();
  deadline_.reset();
}

void HostView::start_over() {
  forget_pod();
  workload_.reset();
}

void HostView::see_workload(Workload workload) {
  if (workload.suspended && terms_.was_used) workload.status = ended(Exit::Cause::kPreempted, workload.status.reason);
  workload_ = std::move(workload);
}

void HostView::see_events(std::vector<Value> events) {
  const std::string uid = pod_ ? pod_->uid : workload_.value_or(Workload{}).uid;
  std::erase_if(events, [&](const Value& event) {
    const Value& subject = event["involvedObject"];
    return (subject["kind"] == "Pod") != pod_.has_value() || (!subject["uid"].is_null() && subject["uid"] != uid);
  });
  std::ranges::stable_sort(events, {}, time_of);
  std::string last_pull;
  std::string last_failed_pull;
  for (const Value& event : events) {
    const std::string message = event["message"].string_or_empty();
    if (event["reason"] == "Pulling") last_pull = time_of(event);
    if (event["reason"] == "SuccessfulCreate") findings_ = {};
    if (event["type"] == "Normal") continue;
    findings_.warning = without_pod_name(message);
    findings_.is_refusal = event["reason"] == "FailedCreate";
    if (!message.starts_with("Failed to pull image")) continue;
    last_failed_pull = time_of(event);
    findings_.pull_error = "ErrImagePull: " + message;
  }
  findings_.pulls_again = !last_failed_pull.empty() && last_pull > last_failed_pull;
}

void HostView::see_warning(std::string warning) {
  if (!pod_) findings_ = {.warning = std::move(warning)};
}

std::string HostView::error_text() const {
  if (pod_) {
    const bool knows_cause = pod_->fault == Pod::Fault::kPullBackOff && !findings_.pull_error.empty();
    return knows_cause ? findings_.pull_error : pod_->error_text;
  }
  if (workload_ && workload_->status.verdict) return workload_->status.verdict->detail;
  return is_suspended() ? queue_reason_ : findings_.warning;
}

HostStatus HostView::explained_status() const {
  HostStatus status = pod_ ? pod_->status : workload_.value_or(Workload{}).status;
  std::string more = pod_ ? "" : error_text();
  if (pod_ && pod_->unexplained) more = pod_->fault == Pod::Fault::kNone ? findings_.warning : findings_.pull_error;
  if (status.phase == Phase::kPending && !more.empty()) status.reason += ": " + last_line_of(more);
  return status;
}

// Nullopt while the host has no fault.
std::optional<FaultKind> HostView::fault_kind() const {
  if (pod_)
    return pod_->fault == Pod::Fault::kNone ? std::nullopt : std::optional(classify_start_failure(error_text()));
  if (is_suspended()) return mentions(queue_reason_, {"doesn't exist"}) ? FaultKind::kPermanent : FaultKind::kTransient;
  return findings_.is_refusal ? std::optional(classify_refusal(findings_.warning)) : std::nullopt;
}

HostStatus HostView::current_status(Millis now, Stage precedent) {
  HostStatus status = explained_status();
  const std::optional<FaultKind> fault = status.phase == Phase::kPending ? fault_kind() : FaultKind::kTransient;
  // Between two tries at a pull, a pod may look as if it were only starting.
  if (!fault && pod_) return status;
  const bool has_precedent = precedent >= (pod_ ? Stage::kPodRan : Stage::kPodMade);
  if (!fault || fault == FaultKind::kTransient || (has_precedent && !pod_)) {
    deadline_.reset();
    return status;
  }
  if (fault == FaultKind::kPermanent && !has_precedent) return ended(Exit::Cause::kNotStarted, status.reason);
  // A pod's status shows the last failure for as long as the next pull takes.
  const bool is_pulling = std::exchange(findings_.pulls_again, false) && pod_ && pod_->fault != Pod::Fault::kOther;
  if (!deadline_ || is_pulling)
    deadline_ = now + std::max(terms_.start_patience, has_precedent ? terms_.lost_after : 0);
  if (now < *deadline_ || is_pulling) return status;
  return ended(has_precedent ? Exit::Cause::kLost : Exit::Cause::kNotStarted, status.reason);
}

std::vector<HostStatus> HostView::take_news(Millis now, Stage precedent) {
  std::vector<HostStatus> news;
  const auto add = [&](const HostStatus& status) {
    if (!has_ended() && is_news(std::exchange(reported_, status), status)) news.push_back(status);
  };
  if (ending_) add(*std::exchange(ending_, std::nullopt));
  // A pod that is first seen on its way out can still be reached, and collected from.
  const bool is_ending = pod_ && pod_->status.phase == Phase::kEnding;
  if (is_ending && (!reported_ || reported_->phase == Phase::kPending)) add({.phase = Phase::kRunning});
  if (pod_ || workload_) add(current_status(now, precedent));
  return news;
}

}  // namespace trimtab::kubernetes
