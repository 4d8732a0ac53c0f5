// What Kubernetes' answers mean. tests/clusters runs the executor against a real cluster.

#include <gtest/gtest.h>

#include "core/json.h"
#include "executors/client_calls.h"
#include "executors/kubernetes/host_view.h"
#include "executors/kubernetes/kubectl.h"
#include "executors/kubernetes/manifest.h"
#include "executors/kubernetes/workloads.h"

namespace trimtab::kubernetes {
namespace {

using enum Exit::Cause;
using enum HostStatus::Phase;

// `rest` are more members of the status.
Pod pod_in(const std::string& state, const std::string& rest = "", int version = 1, const std::string& uid = "a",
           bool deleted = false) {
  Value object = parse_json(R"({"status": {"containerStatuses": [{"name": "proxy", "state": {"running": {}}},
                                 {"name": "trial", "image": "i:1", "state": {)" +
                            state + "}}]" + rest + "}}");
  object.set("metadata", Value::map({{"name", "p"}, {"uid", uid}, {"resourceVersion", std::to_string(version)}}));
  if (deleted) object.find("metadata")->set("deletionTimestamp", "2030-01-01T00:00:00Z");
  return read_pod(object);
}

constexpr const char* kRuns = R"("running": {})";
constexpr const char* kCreating = R"("waiting": {"reason": "ContainerCreating"})";
constexpr const char* kPullFails = R"("waiting": {"reason": "ErrImagePull", "message": "lookup r: no such host"})";

std::string disrupted(const std::string& reason) {
  return R"(, "conditions": [{"type": "DisruptionTarget", "status": "True", "reason": ")" + reason + R"("}])";
}

TEST(Pods, TheTrialsOwnContainerAndTheClusterDecideHowItEnds) {
  const std::string killed = R"("terminated": {"exitCode": 137, "reason": "Error"})";
  const struct {
    std::string state;
    std::string rest;
    Exit::Cause cause;
    const char* words;
  } cases[] = {
      {R"("terminated": {"exitCode": 137, "reason": "OOMKilled"})", "", kSignaled, "out of memory"},
      {R"("terminated": {"exitCode": 0, "reason": "OOMKilled"})", "", kLost, "no controller"},
      {R"("terminated": {"exitCode": 143})", "", kPreempted, "SIGTERM"},
      {R"("terminated": {"exitCode": 1, "message": "a\nwrong machine\n"})", "", kSignaled, "code 1: wrong machine"},
      {R"("terminated": {"exitCode": 128, "reason": "StartError", "message": "exec: \"sh\": not found"})", "",
       kNotStarted, "agent_image"},
      {killed, "", kLost, "was killed"},
      {killed, disrupted("PreemptionByScheduler"), kPreempted, "was preempted"},
      {killed, disrupted("DeletionByTaintManager"), kLost, "lost its node"},
      {killed, R"(, "reason": "Evicted", "message": "The node was low on resource: memory.")", kPreempted, "low on"},
      {killed, R"(, "reason": "Evicted", "message": "Usage of EmptyDir volume exceeds the limit")", kSignaled,
       "evicted"},
      {killed, R"(, "reason": "DeadlineExceeded")", kTimedOut, "deadline"},
      {"", R"(, "phase": "Failed", "reason": "OutOfcpu")", kLost, "OutOfcpu"},
      {R"("terminated": {"exitCode": 126, "message": "this node is Linux aarch64"})", "", kNotStarted, "aarch64"},
      {kCreating,
       R"(, "phase": "Failed", "initContainerStatuses": [{"name": "x", "state": {"terminated": {"exitCode": 2}}}])",
       kNotStarted, "the init container x"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.state + c.rest);
    const HostStatus status = pod_in(c.state, c.rest).status;
    ASSERT_EQ(status.phase, kEnded);
    EXPECT_EQ(status.verdict->cause, c.cause);
    EXPECT_TRUE(mentions(status.verdict->detail, {c.words})) << status.verdict->detail;
  }
  EXPECT_EQ(pod_in(kRuns, disrupted("EvictionByEvictionAPI")).status.phase, kEnding);
}

TEST(Pods, K8sEvictsItselfOnlyWhereTheKubeletBlamesTheTrial) {
  const std::string memory = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 51200Ki. ";
  const std::string disk =
      "The node was low on resource: ephemeral-storage. Threshold quantity: 16015370671, available: 13389604Ki. ";
  const struct {
    std::string message;
    Exit::Cause cause;
  } cases[] = {
      {memory + "Container trial was using 31Gi, request is 0, has larger consumption of memory. ", kSignaled},
      {memory + "Container trial was using 60Mi, request is 50M, has larger consumption of memory. ", kSignaled},
      {memory + "Pod p was using 3Gi, request is 2Gi, has larger consumption of memory. ", kSignaled},
      {"The node was low on resource: memory. Container trial was using 4Gi, which exceeds its request of 0. ",
       kSignaled},
      {disk + "Container trial was using 80Gi, request is 0, has larger consumption of ephemeral-storage. ", kSignaled},
      {"Container trial exceeded its local ephemeral storage limit \"1Gi\". ", kSignaled},
      {"Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ", kSignaled},
      {disk + "Container trial was using 200Mi, request is 0, has larger consumption of ephemeral-storage. ",
       kPreempted},
      {memory + "Container trial was using 9Mi, request is 0, has larger consumption of memory. " +
           "Container proxy was using 2Gi, request is 1Gi, has larger consumption of memory. ",
       kPreempted},
      {memory, kPreempted},
      {"Pod was rejected: The node had condition: [DiskPressure]. ", kPreempted},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.message);
    EXPECT_EQ(pod_in(kRuns, R"(, "reason": "Evicted", "message": )" + to_json(c.message)).status.verdict->cause,
              c.cause);
  }
}

TEST(ClusterErrors, TellWhatPassesFromWhatIsFinal) {
  using enum FaultKind;
  const std::string quota = "Error from server (Forbidden): exceeded quota: q, requested: pods=1,requests.memory=";
  const std::pair<std::string, FaultKind> refusals[] = {
      {quota + "2Gi, used: pods=4,requests.memory=3Gi, limited: pods=4,requests.memory=4Gi", kTransient},
      {quota + "5G, used: pods=0,requests.memory=0, limited: pods=4,requests.memory=4Gi", kPermanent},
      {quota + "1, used: pods=0,requests.memory=0, limited: pods=0,requests.memory=0", kTransient},
      {"Error from server (Forbidden): status unknown for quota: q, resources: count/jobs.batch", kTransient},
      {R"(Internal error occurred: failed calling webhook "mjob.kb.io": service "kueue" does not exist)", kTransient},
      {"Error from server (TooManyRequests): the server has received too many requests", kTransient},
      {"maximum memory usage per Container is 1Gi, but limit is 2Gi", kPermanent},
      {R"(admission webhook "policy" denied the request: no)", kPermanent},
      {R"(error looking up service account a/b: serviceaccount "b" not found)", kUnknown},
  };
  for (const auto& [error_text, fault_kind] : refusals)
    EXPECT_EQ(classify_refusal(error_text), fault_kind) << error_text;
}

constexpr HostView::Terms kTerms = {.start_patience = 100, .lost_after = 1000};

Pod pod_pulling(const std::string& reason, const std::string& message, int version = 1) {
  return pod_in(R"("waiting": )" + to_json(Value::map({{"reason", reason}, {"message", message}})), "", version);
}

Value pod_event(const char* type, const char* reason, const char* message, const std::string& second) {
  return Value::map({{"involvedObject", Value::map({{"kind", "Pod"}, {"uid", "a"}})},
                     {"type", type},
                     {"reason", reason},
                     {"message", message},
                     {"lastTimestamp", "2030-01-01T00:00:" + second + "Z"}});
}

TEST(HostView, AFailingPullHasItsPatienceHoweverItFlickers) {
  HostView view(kTerms);
  view.see(pod_in(kPullFails));
  EXPECT_TRUE(mentions(view.take_news(0).at(0).reason, {"no such host"}));
  view.see(pod_in(kCreating, "", 2));
  EXPECT_EQ(view.take_news(150).at(0).phase, kPending);
  view.see(pod_in(kPullFails, "", 3));
  EXPECT_EQ(view.take_news(160).at(0).verdict->cause, kNotStarted);
}

TEST(HostView, K8sPullThrottledSpendsNoPatience) {
  for (const char* cause : {"pull QPS exceeded", "429 Too Many Requests", "toomanyrequests: Rate exceeded",
                            "503 Service Unavailable", "net/http: TLS handshake timeout"}) {
    SCOPED_TRACE(cause);
    HostView view(kTerms);
    view.see(pod_in(kPullFails));
    view.take_news(0);
    view.see(pod_pulling("ErrImagePull", cause, 2));
    view.take_news(50);
    view.see(pod_pulling("ImagePullBackOff", R"(Back-off pulling image "i:1")", 3));
    EXPECT_TRUE(mentions(view.take_news(5000).at(0).reason, {cause}));
    view.see(pod_in(kPullFails, "", 4));
    view.take_news(6000);
    EXPECT_FALSE(view.has_ended()) << "the patience for another fault starts anew";
  }
}

TEST(HostView, EventsTellWhyAPullBacksOffAndThatTheNextIsUnderWay) {
  HostView throttled(kTerms);
  throttled.see(pod_pulling("ImagePullBackOff", R"(Back-off pulling image "i:1")"));
  throttled.take_news(0);
  throttled.see_events({pod_event("Warning", "Failed", R"(Failed to pull image "i:1": pull QPS exceeded)", "00")});
  EXPECT_EQ(throttled.take_news(500).at(0).phase, kPending);

  HostView slow(kTerms);
  slow.see(pod_in(kPullFails));
  slow.take_news(0);
  const Value next_pull = pod_event("Normal", "Pulling", R"(Pulling image "i:1")", "10");
  slow.see_events({next_pull, pod_event("Warning", "Failed", "Failed to pull image", "00")});
  EXPECT_TRUE(slow.take_news(500).empty());
  slow.see_events({next_pull, pod_event("Warning", "Failed", "Failed to pull image", "40")});
  EXPECT_EQ(slow.take_news(600).at(0).verdict->cause, kNotStarted);
}

TEST(HostView, AMissingImageFailsAtOnceUnlessItHasRunBefore) {
  for (const char* cause : {"i:1: not found", "failed to authorize: 401 Unauthorized"}) {
    HostView first(kTerms);
    first.see(pod_pulling("ErrImagePull", cause));
    HostView later = first;
    const Exit verdict = first.take_news(0).at(0).verdict.value();
    EXPECT_EQ(verdict.cause, kNotStarted);
    EXPECT_TRUE(mentions(verdict.detail, {"pull the image i:1"}));
    EXPECT_EQ(later.take_news(0, Stage::kPodRan).at(0).phase, kPending);
    EXPECT_TRUE(later.take_news(999, Stage::kPodRan).empty());
    EXPECT_EQ(later.take_news(1000, Stage::kPodRan).at(0).verdict->cause, kLost) << "another node may do better";
  }
}

TEST(HostView, ASuspendedJobWaitsUnlessItsTrialWasRunningOrItsQueueIsMissing) {
  const Workload suspended = read_workload(Kind::kJob, parse_json(R"({"spec": {"suspend": true}})"));
  HostView fresh(kTerms);
  fresh.see_workload(suspended);
  EXPECT_EQ(fresh.take_news(0).at(0).phase, kPending);
  fresh.see_queue("LocalQueue a doesn't exist");
  EXPECT_EQ(fresh.take_news(0).at(0).verdict->cause, kNotStarted);

  HostView used({.was_used = true});
  used.see_workload(suspended);
  EXPECT_EQ(used.take_news(0).at(0).verdict->cause, kPreempted);
}

TEST(HostView, ALateListingUndoesNothing) {
  HostView view(kTerms);
  view.see(pod_in(kRuns, "", 5));
  view.see(pod_in(kCreating, "", 4));
  EXPECT_EQ(view.take_news(0).at(0).phase, kRunning);
  view.see_gone("a");
  view.see(pod_in(kRuns, "", 5));
  EXPECT_EQ(view.take_news(0).at(0).verdict->detail, "pod p was deleted");
  EXPECT_TRUE(view.take_news(0).empty());
}

TEST(HostView, AdaptDlsNextPodIsARequeueEvenIfTheDeletionWasMissed) {
  HostView view({.restarts_in_place = true});
  view.see(pod_in(kRuns));
  view.take_news(0);
  view.see(pod_in(kRuns, "", 2, "b"));
  const auto news = view.take_news(0);
  ASSERT_EQ(news.size(), 2);
  EXPECT_EQ(news[0].phase, kRequeued);
  EXPECT_EQ(news[1].phase, kRunning);

  view.see(pod_in(R"("terminated": {"exitCode": 143})", "", 3, "b", true));
  EXPECT_EQ(view.take_news(0).at(0).phase, kRequeued);
  view.see(pod_in(kCreating, "", 4, "c", true));
  EXPECT_TRUE(view.take_news(0).empty()) << "a pod that never ran interrupts no trial";
}

TEST(Workloads, TellWhyTheyHaveNoPod) {
  const auto status = [](Kind kind, const std::string& text) { return status_without_pod(kind, parse_json(text)); };
  EXPECT_TRUE(mentions(status(Kind::kJob, R"({"spec": {"suspend": true}})").reason, {"suspended"}));
  EXPECT_EQ(status(Kind::kAdaptDl, R"({"status": {"phase": "Stopping"}})").phase, kPending);
  EXPECT_EQ(status(Kind::kAdaptDl, R"({"status": {"phase": "Failed", "reason": "PodCreationError"}})").verdict->cause,
            kNotStarted);
  EXPECT_EQ(status(Kind::kFramework, R"({"status": null})").phase, kPending);
  EXPECT_EQ(status(Kind::kFramework, R"({"status": {"state": "AttemptCompleted"}})").phase, kPending);
  EXPECT_EQ(status(Kind::kFramework,
                   R"({"status": {"state": "Completed", "attemptStatus": {"completionStatus": {"code": -101}}}})")
                .verdict->cause,
            kPreempted);
}

TEST(Manifest, TakesAnOverlayButKeepsWhatThePodIsFoundAndJudgedBy) {
  const Value options = kubernetes_kind().schema.with_defaults(parse_json(R"({"image": "i:1", "pod": {
      "metadata": {"labels": {"team": "a", "trimtab/host": "x"}},
      "nodeSelector": {"pool": "gpu"},
      "spec": {"restartPolicy": "Always", "containers": [
        {"name": "proxy", "image": "p"},
        {"name": "trial", "args": ["x"], "env": [{"name": "A", "value": "1"}], "resources": {"requests": {"cpu": null}}}]}}})"));
  const Value job = manifest_for({.experiment_id = "e", .options = options},
                                 {.name = "tt1", .resources = {.gpus = 0.5, .cpus = 2}, .script = "echo $$ $(id)"});
  EXPECT_EQ(job["metadata"]["labels"]["team"], "a");
  EXPECT_EQ(job["spec"]["template"]["metadata"]["labels"][kHostLabel], "tt1");
  const Value& spec = job["spec"]["template"]["spec"];
  EXPECT_EQ(spec["restartPolicy"], "Never");
  EXPECT_EQ(spec["nodeSelector"]["pool"], "gpu");
  ASSERT_EQ(spec["containers"].items().size(), 2);
  const Value& trial = spec["containers"].items()[0];
  EXPECT_EQ(to_json(trial["command"].items().back()), R"x("echo $$$$ $$(id)")x");
  EXPECT_EQ(trial.find("args"), nullptr);
  EXPECT_EQ(trial["env"].items().size(), 2);
  EXPECT_EQ(trial["resources"]["requests"], Value::map({{"nvidia.com/gpu", "1"}}));
}

Value pod_spec_with(const std::string& options, const Adaptations& adaptations = {}) {
  const PlatformContext context{.options = kubernetes_kind().schema.with_defaults(parse_json(options))};
  return pod_template_for(context, {.resources = {.gpus = 1, .cpus = 4, .memory_bytes = 1000}}, adaptations)["spec"];
}

TEST(Manifest, K8sArchitectureIsSelectedUnlessTheUserBringsAnAgentForAnother) {
  EXPECT_EQ(pod_spec_with(R"({"pod": {"nodeSelector": {"pool": "a"}}})")["nodeSelector"],
            Value::map({{"pool", "a"}, {"kubernetes.io/os", "linux"}, {kArchitectureLabel, own_architecture()}}));
  const std::string other = R"("pod": {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
      {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/arch", "operator": "In", "values": ["z"]}]}]}}}}})";
  EXPECT_NE(architecture_conflict(parse_json("{" + other)), "");
  EXPECT_EQ(architecture_conflict(parse_json(R"({"agent_image": "a", )" + other)), "");
  EXPECT_TRUE(pod_spec_with(R"({"agent_image": "a", )" + other)["nodeSelector"].is_null());
}

TEST(Manifest, K8sRestrictedKeepsTheImagesUserWhileItCanAndTheOverlaysSettings) {
  Adaptations adaptations;
  adaptations.add_for(R"(violates PodSecurity "restricted:latest")");
  const Value spec = pod_spec_with(R"({"agent_image": "a"})", adaptations);
  EXPECT_EQ(spec["securityContext"],
            parse_json(R"({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})"));
  EXPECT_EQ(spec["initContainers"].items().at(0)["securityContext"]["runAsUser"], 1000);

  adaptations.add_for(
      "container has runAsNonRoot and image has non-numeric user (ray), cannot verify user is non-root");
  const Value named = pod_spec_with("{}", adaptations);
  EXPECT_EQ(named["securityContext"]["runAsUser"], 1000);
  EXPECT_EQ(named["containers"].items().at(0)["env"].items().size(), 1) << "the image's HOME stays";
  EXPECT_EQ(
      pod_spec_with(R"({"pod": {"securityContext": {"runAsUser": 7}}})", adaptations)["securityContext"]["runAsUser"],
      7);
}

TEST(Manifest, OwnResourcesAndMountsGiveWayToTheOverlay) {
  const Value spec = pod_spec_with(R"({"agent_image": "a", "pod": {"containers": [{"name": "trial",
      "volumeMounts": [{"name": "mine", "mountPath": "/dev/shm/"}],
      "resources": {"requests": {"memory": "1Ki"}, "limits": {"cpu": 8, "nvidia.com/gpu": 2}}}]}})");
  const Value& trial = spec["containers"].items().at(0);
  EXPECT_EQ(trial["resources"], parse_json(R"({"requests": {"memory": "1Ki", "cpu": "4000m", "nvidia.com/gpu": 2},
                                               "limits": {"memory": "1Ki", "cpu": 8, "nvidia.com/gpu": 2}})"));
  EXPECT_EQ(spec["initContainers"].items().at(0)["resources"]["limits"], parse_json(R"({"memory": "1Ki", "cpu": 8})"));
  EXPECT_EQ(trial["volumeMounts"].items().size(), 2);
}

TEST(ObjectSplitter, FindsItemsHoweverTheTextIsCut) {
  const std::string text = R"({"kind": "List {", "items": [ {"a": "} \" \\"}, {"b": {"c": "x  y"}} ]})";
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    Value found = Value::list();
    ObjectSplitter splitter(1, [&found](const Value& object) { found.push(object); });
    splitter(text.substr(0, cut));
    splitter(text.substr(cut));
    EXPECT_EQ(found, parse_json(text)["items"]);
  }
}

}  // namespace
}  // namespace trimtab::kubernetes
