#include "executors/kubernetes/kubernetes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/json.h"
#include "executors/client_calls.h"
#include "executors/host_status.h"
#include "executors/kubernetes/errands.h"
#include "executors/kubernetes/host_view.h"
#include "executors/kubernetes/kubectl.h"
#include "executors/kubernetes/manifest.h"
#include "executors/kubernetes/pod_watch.h"
#include "executors/kubernetes/workloads.h"
#include "executors/poller.h"

namespace trimtab::kubernetes {
namespace {

constexpr std::size_t kKubectlsAtOnce = 4;
constexpr Millis kLeastListingGap = 200;
// The watch brings the news. Listings find what it missed, and what keeps a workload from having a pod.
constexpr Millis kListEvery = 60'000;
constexpr Millis kTimeToStartQuietly = 5000;

class KubernetesPlatform final : public Platform {
 public:
  explicit KubernetesPlatform(PlatformContext context)
      : context_(std::move(context)),
        kind_(kind_of(context_.options)),
        selector_(std::string("--selector=") + kExperimentLabel + "=" + context_.experiment_id),
        poller_(*context_.loop, kLeastListingGap, [this] { list_objects(); }),
        creations_(*context_.loop, kKubectlsAtOnce),
        calls_(*context_.loop, kKubectlsAtOnce),
        advance_timer_(*context_.loop) {}

  [[nodiscard]] Premises premises() const override { return premises_of(context_.options); }
  [[nodiscard]] os::Program shell(const std::string& name) const override { return command(name, {"sh"}); }

  [[nodiscard]] os::Program command(const std::string& name, const std::vector<std::string>& argv) const override {
    const auto host = hosts_.find(name);
    const bool has_pod = host != hosts_.end() && host->second.view.pod();
    std::vector<std::string> arguments = {"exec", "-i",       has_pod ? host->second.view.pod()->name : name,
                                          "-c",   kContainer, "--"};
    arguments.insert(arguments.end(), argv.begin(), argv.end());
    return kubectl_call(context_.options, arguments).program;
  }

  [[nodiscard]] std::string advice(const std::string& /*name*/, const std::string& errors) const override {
    return advice_on_exec(errors);
  }

  std::vector<Check> checks() override { return check_access(context_); }
  std::vector<Remnant> remnants() override { return find_remnants(context_); }
  void purge(const std::vector<std::string>& names) override { delete_workloads(context_.options, names); }

  void submit(const HostRequest& request) override {
    if (hosts_.contains(request.name)) return;
    host_named(request.name).manifest = to_json(manifest_for(context_, request));
    watch_pods();
    create(request.name);
  }

  void follow(const HostRequest& request) override {
    host_named(request.name);
    watch_pods();
    poller_.within(0);
  }

  void refresh(const std::function<void()>& done) override { poller_.then(done); }

  void remove(const std::string& name, const std::function<void()>& done) override {
    host_named(name).when_removed.push_back(done);
    advance_within(0);
  }

  void list(const std::function<void(std::vector<std::string>)>& done) override {
    listers_.push_back(done);
    poller_.within(0);
  }

 private:
  struct Host {
    HostView view;
    Millis since = 0;
    std::string manifest;  // until it has been created
    bool busy = false;     // a call about it is under way
    bool may_exist = true;
    int failures = 0;  // of such calls, in a row
    Millis retry_at = 0;
    std::int64_t stale_listings = 0;  // these began too early to tell what it lacks
    std::vector<std::function<void()>> when_removed;
  };

  struct Listing {
    std::map<std::string, HostStatus> workloads;
    std::multimap<std::string, Pod> pods;
  };

  Host& host_named(const std::string& name) {
    const HostView view(restarts_in_place(context_.options), context_.options["start_patience"].as_int());
    return hosts_.try_emplace(name, Host{.view = view, .since = os::monotonic_ms(), .stale_listings = poller_.count()})
        .first->second;
  }

  // ---- Learning

  void watch_pods() {
    if (watch_) return;
    const auto on_pod = [this](Pod pod, bool gone) {
      const auto host = hosts_.find(pod.host);
      if (host == hosts_.end()) return;
      const std::string uid = pod.uid;
      if (!host->second.view.pod()) host->second.stale_listings = poller_.count();
      host->second.view.see(std::move(pod));
      if (gone) host->second.view.see_gone(uid);
      advance_within(0);
    };
    watch_.emplace(*context_.loop, context_.options, selector_,
                   PodWatch::Handlers{.on_pod = on_pod, .on_gap = [this] { poller_.within(0); }});
  }

  void list_objects() {
    const auto listing = std::make_shared<Listing>();
    os::Subprocess::Task task =
        kubectl_call(context_.options, {"get", resource_of(kind_) + ",pods", selector_, "-o", "json"});
    task.on_output = ObjectSplitter(1, [listing, kind = kind_](const Value& object) {
      const std::string name = object["metadata"]["labels"][kHostLabel].string_or_empty();
      if (object["kind"] == "Pod") {
        listing->pods.emplace(name, read_pod(object));
      } else if (!name.empty()) {
        listing->workloads[name] = status_without_pod(kind, object);
      }
    });
    task.on_end = [this, listing](const os::Captured& call) {
      std::vector<std::string> names;
      for (const auto& [name, status] : listing->workloads) names.push_back(name);
      for (const auto& done : std::exchange(listers_, {})) done(names);
      context_.on_outage(call.succeeded() ? "" : "Kubernetes does not answer: " + complaint_of(call, "kubectl"));
      if (!call.succeeded()) return poller_.failed();
      take_listing(*listing);
      advance();
      poller_.succeeded();
    };
    calls_.run(std::move(task));
  }

  void take_listing(const Listing& listing) {
    bool wants_events = false;
    for (auto& [name, host] : hosts_) {
      const bool is_current = poller_.count() > host.stale_listings && host.manifest.empty();
      bool pod_is_listed = false;
      for (auto [at, end] = listing.pods.equal_range(name); at != end; ++at) {
        host.view.see(at->second);
        pod_is_listed = pod_is_listed || (host.view.pod() && host.view.pod()->uid == at->second.uid);
      }
      if (!is_current) continue;
      if (host.view.pod() && !pod_is_listed) host.view.see_gone(std::string(host.view.pod()->uid));
      const auto workload = listing.workloads.find(name);
      host.view.see_workload(workload != listing.workloads.end()
                                 ? workload->second
                                 : ended(Exit::Cause::kPreempted, title_of(kind_) + " " + name + " was deleted"));
      wants_events =
          wants_events || (host.view.needs_events() && os::monotonic_ms() - host.since >= kTimeToStartQuietly);
    }
    if (wants_events && !std::exchange(reading_events_, true)) read_events();
  }

  // A role that may not list events only goes without these explanations.
  void read_events() {
    os::Subprocess::Task task =
        kubectl_call(context_.options, {"get", "events", "--field-selector=type=Warning", "-o", "json"});
    task.on_output = ObjectSplitter(1, [this](const Value& event) {
      const std::string subject = event["involvedObject"]["name"].string_or_empty();
      const auto host = hosts_.find(subject.substr(0, subject.find('-')));
      if (host != hosts_.end()) host->second.view.see_warning(event);
    });
    task.on_end = [this](const os::Captured&) {
      reading_events_ = false;
      advance();
    };
    calls_.run(std::move(task));
  }

  // ---- Acting

  void advance_within(Millis delay) {
    const Millis due = os::monotonic_ms() + delay;
    if (advance_timer_.pending() && advance_at_ <= due) return;
    advance_at_ = due;
    advance_timer_.start(delay, [this] { advance(); });
  }

  // The handlers that this calls may add hosts, which the map allows, but only this erases any.
  void advance() {
    const Millis now = os::monotonic_ms();
    std::vector<std::string> to_delete;
    std::vector<std::function<void()>> removed;
    for (auto at = hosts_.begin(); at != hosts_.end();) {
      auto& [name, host] = *at++;
      report(name, host, now);
      if (host.busy) continue;
      if (!host.when_removed.empty() && !host.may_exist) {
        std::ranges::move(host.when_removed, std::back_inserter(removed));
        hosts_.erase(std::string(name));
      } else if (now < host.retry_at) {
        advance_within(host.retry_at - now);
      } else if (!host.when_removed.empty()) {
        to_delete.push_back(name);
      } else if (!host.manifest.empty()) {
        create(name);
      }
    }
    if (!to_delete.empty()) delete_hosts(to_delete);
    for (const auto& done : removed) done();
  }

  void report(const std::string& name, Host& host, Millis now) {
    for (const HostStatus& status : host.view.take_news(now)) {
      if (status.phase == HostStatus::Phase::kRequeued) host.since = now;
      if (host.when_removed.empty()) context_.on_status(name, status);
    }
    if (host.view.has_ended() || !host.when_removed.empty() || !host.manifest.empty()) return;
    if (const auto deadline = host.view.deadline(); deadline && *deadline > now) advance_within(*deadline - now);
    const Millis age = now - host.since;
    poller_.within(host.view.needs_events() ? std::clamp(age, kTimeToStartQuietly, kListEvery) : kListEvery);
  }

  void create(const std::string& name) {
    Host& host = hosts_.at(name);
    host.busy = true;
    os::Subprocess::Task task = kubectl_call(context_.options, {"create", "-f", "-"});
    task.input = host.manifest;
    task.on_end = [this, name](const os::Captured& call) {
      on_created(name, hosts_.at(name), call);
      advance_within(0);
    };
    creations_.run(std::move(task));
  }

  void on_created(const std::string& name, Host& host, const os::Captured& call) {
    host.busy = false;
    host.stale_listings = poller_.count();
    const bool existed = mentions(call.errors, {"(AlreadyExists)"});
    const std::string title = title_of(kind_) + " " + name;
    if (call.succeeded() || existed) {
      host.manifest.clear();
      host.failures = 0;
      host.view.see_workload({.reason = title + " has no pod yet"});
      if (existed) poller_.within(0);
    } else if (is_refusal(call)) {
      host.manifest.clear();
      host.may_exist = host.failures > 0;
      host.view.see_workload(
          ended(Exit::Cause::kNotStarted, "its " + title_of(kind_) + " was refused: " + complaint_of(call, "kubectl")));
    } else {
      host.retry_at = os::monotonic_ms() + pause_after_failures(++host.failures);
      host.view.see_workload({.reason = title + " cannot be made yet: " + complaint_of(call, "kubectl")});
    }
  }

  void delete_hosts(const std::vector<std::string>& names) {
    for (const std::string& name : names) hosts_.at(name).busy = true;
    os::Subprocess::Task task = deletion_call(context_.options, names);
    task.on_end = [this, names](const os::Captured& call) {
      for (const std::string& name : names) {
        Host& host = hosts_.at(name);
        host.busy = false;
        host.may_exist = !call.succeeded();
        host.retry_at = os::monotonic_ms() + pause_after_failures(++host.failures);
      }
      advance_within(0);
    };
    calls_.run(std::move(task));
  }

  PlatformContext context_;
  Kind kind_;
  std::string selector_;
  Poller poller_;
  ClientCalls creations_;
  ClientCalls calls_;  // which need not wait behind those
  os::Timer advance_timer_;
  Millis advance_at_ = 0;
  std::optional<PodWatch> watch_;
  std::map<std::string, Host> hosts_;
  std::vector<std::function<void(std::vector<std::string>)>> listers_;
  bool reading_events_ = false;
};

std::vector<OptionSchema> kubernetes_options() {
  using Type = OptionSchema::Type;
  constexpr Millis kLinger = 3'600'000;
  return common_options(
      {{.name = "image", .type = Type::kText, .required = true, .help = "The image that trials run in."},
       {.name = "kind",
        .type = Type::kText,
        .fallback = "job",
        .choices = {"job", "adaptdl", "frameworkcontroller"},
        .help = "The resource that owns each pod."},
       {.name = "kubeconfig", .type = Type::kText, .help = "kubectl's config file; by default its usual one."},
       {.name = "context", .type = Type::kText, .help = "The context in that file; by default the current one."},
       {.name = "namespace", .type = Type::kText, .help = "The namespace; by default the context's."},
       {.name = "service_account", .type = Type::kText, .help = "The service account of the trials' pods."},
       {.name = "image_pull_secrets", .type = Type::kTextList, .help = "The names of secrets for a private registry."},
       {.name = "gpu_resource",
        .type = Type::kText,
        .fallback = "nvidia.com/gpu",
        .help = "The resource that resources.gpus asks for."},
       {.name = "pod", .type = Type::kMap, .help = "Merged into the pod template. The trial's container is 'trial'."},
       {.name = "storage",
        .type = Type::kText,
        .help = "A PersistentVolumeClaim on which reports and checkpoints outlive a pod."},
       {.name = "agent_image",
        .type = Type::kText,
        .help = "An image with trimtab on its PATH, for an `image` without sh."},
       {.name = "preemptible",
        .type = Type::kBool,
        .fallback = true,
        .help = "With kind adaptdl: whether its scheduler may move or pause a trial."},
       {.name = "connections",
        .fallback = 32,
        .min = 1,
        .help = "The most pods that are connected at once; more take turns."},
       {.name = "start_patience",
        .type = Type::kDuration,
        .fallback = 45'000,
        .help = "How long a failing image pull, or the like, is tried before the trial fails."}},
      kLinger);
}

}  // namespace
}  // namespace trimtab::kubernetes

namespace trimtab {

ExecutorKind kubernetes_kind() {
  return {.schema = {.name = "kubernetes", .help = "Runs trials in pods.", .options = kubernetes::kubernetes_options()},
          .on_demand = true,
          .make = [](PlatformContext context) {
            return std::make_unique<kubernetes::KubernetesPlatform>(std::move(context));
          }};
}

}  // namespace trimtab
