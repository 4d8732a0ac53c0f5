#include "executors/kubernetes/workloads.h"

#include "core/json.h"
#include "executors/client_calls.h"
#include "executors/platform.h"

namespace trimtab::kubernetes {
namespace {

// Kubernetes itself removes what no controller ever comes back for.
constexpr std::int64_t kSecondsKeptAfterEnd = 7 * 24 * 3600;

Value framework_spec(const Value& pod_template) {
  const Value never_retry = Value::map({{"fancyRetryPolicy", false}, {"maxRetryCount", 0}});
  const Value role = Value::map(
      {{"name", "trial"},
       {"taskNumber", 1},
       {"frameworkAttemptCompletionPolicy", Value::map({{"minFailedTaskCount", 1}, {"minSucceededTaskCount", -1}})},
       {"task", Value::map({{"retryPolicy", never_retry}, {"pod", pod_template}})}});
  return Value::map({{"executionType", "Start"}, {"retryPolicy", never_retry}, {"taskRoles", Value::list({role})}});
}

std::string text_at(const Value& object, std::string_view key) {
  return object[key].is_null() ? "" : last_line_of(to_text(object[key]));
}

HostStatus status_of_job(const std::string& title, const Value& job) {
  for (const Value& condition : job["status"]["conditions"].items()) {
    if (condition["status"] != "True") continue;
    if (condition["reason"] == "DeadlineExceeded")
      return ended(Exit::Cause::kTimedOut, title + " reached its deadline");
    if (condition["type"] == "Failed" || condition["type"] == "FailureTarget")
      return ended(Exit::Cause::kPreempted, "the pod of " + title + " was deleted");
    if (condition["type"] == "Complete") return ended(Exit::Cause::kLost, title + " has ended, and its pod is gone");
  }
  if (!job["spec"]["suspend"].is_true()) return {.reason = title + " has no pod yet"};
  const std::string queue = text_at(job["metadata"]["labels"], kQueueLabel);
  return {.reason = title + (queue.empty() ? " is suspended, as by a queue" : " is suspended in the queue " + queue)};
}

HostStatus status_of_adaptdl_job(const std::string& title, const Value& status) {
  const Value& phase = status["phase"];
  if (phase.is_null()) return {.reason = title + " has no status yet; AdaptDL's scheduler gives it one"};
  if (phase == "Succeeded") return ended(Exit::Cause::kLost, title + " has ended, and its pod is gone");
  if (phase != "Failed") return {.reason = title + " waits for AdaptDL's scheduler (" + to_text(phase) + ")"};
  return ended(status["reason"] == "PodFailure" ? Exit::Cause::kLost : Exit::Cause::kNotStarted,
               title + " failed (" + text_at(status, "reason") + "): " + text_at(status, "message"));
}

HostStatus status_of_framework(const std::string& title, const Value& status) {
  const Value& state = status["state"];
  if (state.is_null()) return {.reason = title + " has no status yet; FrameworkController gives it one"};
  if (state != "Completed") return {.reason = title + " has no pod yet (" + to_text(state) + ")"};
  const Value& completion = status["attemptStatus"]["completionStatus"];
  const Value& code = completion["code"];
  if (code == 0) return ended(Exit::Cause::kLost, title + " has ended, and its pod is gone");
  if (code == -100 || code == -101) return ended(Exit::Cause::kPreempted, "the pod of " + title + " was deleted");
  if (code == -210) return ended(Exit::Cause::kSignaled, title + " was stopped from outside trimtab");
  return ended(Exit::Cause::kSignaled,
               title + " failed (" + text_at(completion, "phrase") + "): " + text_at(completion, "diagnostics"));
}

}  // namespace

Kind kind_of(const Value& options) {
  if (options["kind"] == "adaptdl") return Kind::kAdaptDl;
  return options["kind"] == "frameworkcontroller" ? Kind::kFramework : Kind::kJob;
}

std::string resource_of(Kind kind) {
  if (kind == Kind::kAdaptDl) return "adaptdljobs.adaptdl.petuum.com";
  return kind == Kind::kFramework ? "frameworks.frameworkcontroller.microsoft.com" : "jobs.batch";
}

std::string title_of(Kind kind) {
  if (kind == Kind::kAdaptDl) return "AdaptDLJob";
  return kind == Kind::kFramework ? "Framework" : "Job";
}

bool restarts_in_place(const Value& options) {
  return kind_of(options) == Kind::kAdaptDl && options["preemptible"].is_true();
}

Value workload_around(const Value& options, const Value& metadata, const Value& pod_template) {
  const Kind kind = kind_of(options);
  Value spec = framework_spec(pod_template);
  if (kind == Kind::kJob) {
    spec = Value::map(
        {{"backoffLimit", 0}, {"ttlSecondsAfterFinished", kSecondsKeptAfterEnd}, {"template", pod_template}});
  } else if (kind == Kind::kAdaptDl) {
    const bool preemptible = restarts_in_place(options);
    spec = Value::map({{"minReplicas", preemptible ? 0 : 1},
                       {"maxReplicas", 1},
                       {"preemptible", preemptible},
                       {"template", pod_template}});
  }
  const std::string resource = resource_of(kind);
  return Value::map({{"apiVersion", resource.substr(resource.find('.') + 1) + "/v1"},
                     {"kind", title_of(kind)},
                     {"metadata", metadata},
                     {"spec", std::move(spec)}});
}

HostStatus status_without_pod(Kind kind, const Value& workload) {
  const std::string title = title_of(kind) + " " + text_at(workload["metadata"], "name");
  if (!workload["metadata"]["deletionTimestamp"].is_null())
    return ended(Exit::Cause::kPreempted, title + " was deleted");
  if (kind == Kind::kAdaptDl) return status_of_adaptdl_job(title, workload["status"]);
  return kind == Kind::kFramework ? status_of_framework(title, workload["status"]) : status_of_job(title, workload);
}

Workload read_workload(Kind kind, const Value& object) {
  HostStatus status = status_without_pod(kind, object);
  const bool suspended = !status.verdict && object["spec"]["suspend"].is_true();
  return {.status = std::move(status), .uid = text_at(object["metadata"], "uid"), .suspended = suspended};
}

std::string kueue_reason(const Value& kueue_workload) {
  if (kueue_workload["spec"]["active"] == false) return "its Workload is deactivated";
  for (const Value& condition : kueue_workload["status"]["conditions"].items()) {
    if (condition["type"] == "QuotaReserved" && condition["status"] == "False") return text_at(condition, "message");
  }
  return "";
}

}  // namespace trimtab::kubernetes
