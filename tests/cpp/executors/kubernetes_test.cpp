// What Kubernetes' answers mean. tests/clusters runs the executor against a real cluster.
#include "executors/kubernetes/kubernetes.h"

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
constexpr const char* kPullFails = R"("waiting": {"reason": "ErrImagePull", "message": "429 Too Many Requests"})";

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
      {R"("waiting": {"reason": "ErrImagePull", "message": "i:1: not found"})", "", kNotStarted, "pull the image i:1"},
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

TEST(HostView, AFailingPullHasItsPatienceHoweverItFlickers) {
  HostView view(false, 100);
  view.see(pod_in(kPullFails));
  EXPECT_TRUE(mentions(view.take_news(0).at(0).reason, {"429"}));
  view.see(pod_in(kCreating, "", 2));
  EXPECT_EQ(view.take_news(150).at(0).phase, kPending);
  view.see(pod_in(kPullFails, "", 3));
  EXPECT_EQ(view.take_news(160).at(0).verdict->cause, kNotStarted);
}

TEST(HostView, ALateListingUndoesNothing) {
  HostView view(false, 100);
  view.see(pod_in(kRuns, "", 5));
  view.see(pod_in(kCreating, "", 4));
  EXPECT_EQ(view.take_news(0).at(0).phase, kRunning);
  view.see_gone("a");
  view.see(pod_in(kRuns, "", 5));
  EXPECT_EQ(view.take_news(0).at(0).verdict->detail, "pod p was deleted");
  EXPECT_TRUE(view.take_news(0).empty());
}

TEST(HostView, AdaptDlsNextPodIsARequeueEvenIfTheDeletionWasMissed) {
  HostView view(true, 100);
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
