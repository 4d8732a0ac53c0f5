#include "executors/kubernetes/pods.h"

#include <algorithm>
#include <csignal>

#include "executors/client_calls.h"
#include "executors/kubernetes/errors.h"
#include "executors/kubernetes/manifest.h"
#include "executors/platform.h"

namespace trimtab::kubernetes {
namespace {

const Value& entry_with(const Value& list, std::string_view key, const Value& value) {
  static const Value kNone;
  const auto found = std::ranges::find_if(list.items(), [&](const Value& entry) { return entry[key] == value; });
  return found == list.items().end() ? kNone : *found;
}

// " (Reason): message", as far as the state or condition has them.
std::string reason_and_message(const Value& state) {
  const std::string reason = state["reason"].string_or_empty();
  const std::string message = last_line_of(state["message"].string_or_empty());
  return (reason.empty() ? "" : " (" + reason + ")") + (message.empty() ? "" : ": " + message);
}

// Why the cluster takes the pod away, if it does.
std::optional<Exit> disruption_of(const Pod& pod, const Value& status) {
  using enum Exit::Cause;
  const auto verdict = [&pod](Exit::Cause cause, const std::string& what) {
    return Exit{.cause = cause, .detail = "pod " + pod.name + " " + what};
  };
  const std::string reason = status["reason"].string_or_empty();
  const auto eviction = [&verdict](const Value& notice) {
    if (!is_own_eviction(notice["message"].string_or_empty()))
      return verdict(kPreempted, "was evicted" + reason_and_message(notice));
    return verdict(kSignaled, "was evicted for its own use of memory or disk" + reason_and_message(notice));
  };
  if (reason == "Evicted") return eviction(status);
  if (reason == "DeadlineExceeded") return verdict(kTimedOut, "reached its deadline");
  if (const Value& target = entry_with(status["conditions"], "type", "DisruptionTarget"); target["status"] == "True") {
    const std::string cause = target["reason"].string_or_empty();
    if (cause.starts_with("DeletionBy")) return verdict(kLost, "lost its node" + reason_and_message(target));
    return cause.starts_with("Preemption") ? verdict(kPreempted, "was preempted" + reason_and_message(target))
                                           : eviction(target);
  }
  if (pod.deleted) return verdict(kPreempted, "was deleted");
  if (status["phase"] == "Failed" && !reason.empty())
    return verdict(kLost, "was ended by its node" + reason_and_message(status));
  return std::nullopt;
}

HostStatus status_after_exit(const std::string& title, const Value& exit) {
  using enum Exit::Cause;
  constexpr std::int64_t kCannotExecute = 126;
  const std::int64_t code = exit["exitCode"].maybe_int().value_or(0);
  // The reason is also OOMKilled when only a trial was, long before its agent left in peace.
  if (code == 0) return ended(kLost, title + " ended while no controller was in reach");
  if (code == 128 + SIGTERM) return ended(kPreempted, title + " was told to end by SIGTERM");
  if (exit["reason"] == "OOMKilled")
    return ended(kSignaled, title + " ran out of memory (OOMKilled); raise resources.memory");
  if (exit["reason"] == "StartError" || exit["reason"] == "ContainerCannotRun") {
    const bool no_shell = mentions(exit["message"].string_or_empty(), {"\"sh\""});
    return ended(kNotStarted,
                 no_shell ? "the image of " + title + " has no sh; use one that has, or set executor.agent_image"
                          : title + " could not start" + reason_and_message(exit));
  }
  if (code == kCannotExecute) return ended(kNotStarted, title + " cannot run the agent" + reason_and_message(exit));
  if (code == 128 + SIGKILL || code == 255)
    return ended(kLost, "the agent in " + title + " was killed" + reason_and_message(exit));
  return ended(kSignaled, title + " exited with code " + std::to_string(code) + reason_and_message(exit));
}

// False if the container waits for nothing out of the ordinary.
bool explain_waiting(Pod& pod, const Value& container) {
  const Value& waiting = container["state"]["waiting"];
  const std::string reason = waiting["reason"].string_or_empty();
  if (reason.empty() || reason == "ContainerCreating" || reason == "PodInitializing") return false;
  const std::string message = waiting["message"].string_or_empty();
  pod.faulty_container = container["name"].string_or_empty();
  pod.error_text = reason + ": " + message;
  pod.fault = Pod::Fault::kOther;
  std::string what = pod.faulty_container == kContainer ? "start" : "start its container " + pod.faulty_container;
  if (mentions(reason, {"Image", "Registry"})) {
    what = "pull the image " + container["image"].string_or_empty();
    pod.unexplained = reason == "ImagePullBackOff" && !mentions(message, {"\": "});
    pod.fault = pod.unexplained ? Pod::Fault::kPullBackOff : Pod::Fault::kPull;
  }
  pod.status = {.reason = "pod " + pod.name + " cannot " + what + reason_and_message(waiting)};
  return true;
}

std::string note_on_architecture(const Value& spec, const Value& scheduled) {
  const Value& wanted = spec["nodeSelector"][kArchitectureLabel];
  if (wanted.is_null() || !mentions(scheduled["message"].string_or_empty(), {"node affinity/selector"})) return "";
  return " (it needs a node with " + std::string(kArchitectureLabel) + "=" + to_text(wanted) + ")";
}

void explain_pending(Pod& pod, const Value& spec, const Value& status) {
  const std::string title = "pod " + pod.name;
  for (const Value& container : status["initContainerStatuses"].items()) {
    // A native sidecar is an init container too, and is killed when another has failed.
    const bool is_sidecar = entry_with(spec["initContainers"], "name", container["name"])["restartPolicy"] == "Always";
    const Value& exit = container["state"]["terminated"];
    if (is_sidecar && status["phase"] == "Failed") continue;
    if (status["phase"] == "Failed" && exit["exitCode"].maybe_int().value_or(0) != 0) {
      const std::string culprit = "the init container " + container["name"].string_or_empty() + " of " + title;
      pod.status = ended(Exit::Cause::kNotStarted, culprit + " failed" + reason_and_message(exit));
      return;
    }
    if (explain_waiting(pod, container)) return;
  }
  if (explain_waiting(pod, entry_with(status["containerStatuses"], "name", kContainer))) return;
  if (const Value& scheduled = entry_with(status["conditions"], "type", "PodScheduled");
      scheduled["status"] == "False") {
    pod.status = {.reason =
                      title + " has no node" + reason_and_message(scheduled) + note_on_architecture(spec, scheduled)};
  } else if (status["phase"] == "Failed") {
    pod.status = ended(Exit::Cause::kLost, title + " failed before it started" + reason_and_message(status));
  } else {
    pod.status = {.reason = title + " is starting"};
    pod.unexplained = true;
  }
}

}  // namespace

Pod read_pod(const Value& object) {
  using Phase = HostStatus::Phase;
  const Value& metadata = object["metadata"];
  const Value& status = object["status"];
  Pod pod{.host = metadata["labels"][kHostLabel].string_or_empty(),
          .name = metadata["name"].string_or_empty(),
          .uid = metadata["uid"].string_or_empty(),
          .version = parse_integer(metadata["resourceVersion"].string_or_empty()).value_or(0),
          .deleted = !metadata["deletionTimestamp"].is_null()};
  const Value& state = entry_with(status["containerStatuses"], "name", kContainer)["state"];
  const bool running = !state["running"].is_null() && status["phase"] != "Failed";
  if (const auto verdict = disruption_of(pod, status)) {
    pod.status = {.phase = running ? Phase::kEnding : Phase::kEnded, .verdict = verdict};
  } else if (running) {
    pod.status = {.phase = Phase::kRunning};
  } else if (!state["terminated"].is_null()) {
    pod.status = status_after_exit("pod " + pod.name, state["terminated"]);
  } else {
    explain_pending(pod, object["spec"], status);
  }
  return pod;
}

}  // namespace trimtab::kubernetes
