// The executor `kubernetes`.
#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "core/json.h"
#include "executors/client_calls.h"
#include "executors/kubernetes/checks.h"
#include "executors/kubernetes/credential.h"
#include "executors/kubernetes/errors.h"
#include "executors/kubernetes/host_view.h"
#include "executors/kubernetes/kubectl.h"
#include "executors/kubernetes/manifest.h"
#include "executors/kubernetes/pod_watch.h"
#include "executors/kubernetes/workloads.h"
#include "executors/platform.h"
#include "executors/poller.h"

namespace trimtab::kubernetes {
namespace {

constexpr std::size_t kKubectlsAtOnce = 4;
constexpr Millis kLeastListingGap = 200;
// The watch brings the news. Listings find what it missed, and what keeps a workload from having a pod.
constexpr Millis kListEvery = 60'000;
constexpr Millis kTimeToStartQuietly = 5000;
constexpr Millis kTimeAfterWarning = 1000;

// Deletes workloads with their pods, without waiting for that. FrameworkController asks for the foreground, so that no
// pod outlives its Framework.
os::Subprocess::Task deletion_call(const Value& options, const std::vector<std::string>& names) {
  const Kind kind = kind_of(options);
  std::vector<std::string> arguments = {"delete", resource_of(kind), "--ignore-not-found", "--wait=false",
                                        kind == Kind::kFramework ? "--cascade=foreground" : "--cascade=background"};
  arguments.insert(arguments.end(), names.begin(), names.end());
  return kubectl_call(options, arguments);
}

class KubernetesPlatform final : public Platform {
 public:
  explicit KubernetesPlatform(PlatformContext context)
      : context_(std::move(context)),
        kind_(kind_of(context_.options)),
        selector_(std::string("--selector=") + kExperimentLabel + "=" + context_.experiment_id),
        poller_(*context_.loop, kLeastListingGap, [this] { list_objects(); }),
        calls_(*context_.loop, 2 * kKubectlsAtOnce),
        credential_(*context_.loop, context_.options,
                    [this] { credential_.may_try() ? poller_.retry_now() : advance_within(0); }),
        advance_timer_(*context_.loop) {}

  [[nodiscard]] HostStorage storage() const override { return storage_of(context_.options); }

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

  ConnectionFault on_connection_failed(const std::string& errors) override {
    const os::ProgramResult call{.errors = errors};
    return note_refused_credential(call, os::now_ms()) ? ConnectionFault::kPlatform
                                                       : fault_of_exec(error_summary(call, "kubectl"));
  }

  std::vector<Check> checks() override { return check_access(context_); }

  std::vector<ExistingHost> existing_hosts() override {
    const std::string origin = origin_label(context_.state_dir);
    std::map<std::string, ExistingHost> found;
    os::Subprocess::Task task = kubectl_call(
        context_.options, {"get", resource_of(kind_) + ",pods", std::string("--selector=") + kHostLabel, "-o", "json"});
    task.on_output = ObjectSplitter(1, [&](const Value& object) {
      const Value& labels = object["metadata"]["labels"];
      const std::string name = labels[kHostLabel].string_or_empty();
      const bool ours = labels[kExperimentLabel] == context_.experiment_id;
      if (!ours && labels[kOriginLabel] != origin) return;
      if (object["kind"] != "Pod") {
        found[name] = {name, to_text(object["kind"]) + " without a pod", ours};
      } else if (const auto owner = found.find(name); owner != found.end()) {
        owner->second.state = "pod " + read_pod(object).name + ", " + object["status"]["phase"].string_or_empty();
      }
    });
    run_or_throw(std::move(task));
    const auto hosts = std::views::values(found);
    return {hosts.begin(), hosts.end()};
  }

  void purge(const std::vector<std::string>& names) override {
    if (!names.empty()) run_or_throw(deletion_call(context_.options, names));
  }

  void submit(const HostRequest& request) override {
    if (hosts_.contains(request.name)) return;
    Host& host = add_host(request, false);
    host.to_create = true;
    if (!has_listed_) poller_.within(0);
    advance_within(0);
  }

  void follow(const HostRequest& request) override {
    add_host(request, true);
    poller_.within(0);
    advance_within(0);
  }

  void refresh(const std::function<void()>& done) override { poller_.then(done); }

  void remove(const std::string& name, const std::function<void()>& done) override {
    add_host({.name = name}, true).when_removed.push_back(done);
    if (!has_listed_) poller_.within(0);
    advance_within(0);
  }

  void list(const std::function<void(std::vector<std::string>)>& done) override {
    listers_.push_back(done);
    poller_.within(0);
  }

 private:
  using Size = std::tuple<double, double, std::int64_t>;  // GPUs, CPUs, memory

  struct Host {
    HostRequest request;
    HostView view;
    bool may_create = false;  // else an earlier controller has used it
    Adaptations adaptations;  // of the workload that was last sent
    bool to_delete = false;   // its workload is to be replaced
    bool to_create = false;
    bool busy = false;  // a call about its workload is under way
    bool may_exist = true;
    int failures = 0;  // of such calls, in a row
    Millis retry_at = 0;
    Millis since = 0;
    std::string security_warning;
    Millis events_read_at = 0;
    std::int64_t stale_listings = 0;  // listings up to this one began too early to tell what it lacks
    std::vector<std::function<void()>> when_removed;

    [[nodiscard]] Millis quiet_time() const {
      return security_warning.empty() || view.pod() ? kTimeToStartQuietly : kTimeAfterWarning;
    }
  };

  struct Listing {
    std::map<std::string, Workload> workloads;
    std::multimap<std::string, Pod> pods;
  };

  Host& add_host(const HostRequest& request, bool was_used) {
    const HostView view({.restarts_in_place = restarts_in_place(context_.options),
                         .start_patience = context_.options["start_patience"].as_int(),
                         .lost_after = context_.options["lost_after"].as_int(),
                         .was_used = was_used});
    if (request.has_precedent) raise_precedent(request, Stage::kPodRan);
    const Host host{.request = request,
                    .view = view,
                    .may_create = !was_used,
                    .since = os::monotonic_ms(),
                    .stale_listings = poller_.count()};
    return hosts_.try_emplace(request.name, host).first->second;
  }

  // Returns the furthest that a host of the request's size has come.
  Stage raise_precedent(const HostRequest& request, Stage stage) {
    const Resources& resources = request.resources;
    Stage& furthest = precedents_[{resources.gpus, resources.cpus, resources.memory_bytes}];
    return furthest = std::max(furthest, stage);
  }

  // ---- Calling

  // The first listing tries the credential alone, as does the first after a refusal.
  [[nodiscard]] bool may_call() const { return has_listed_ && !credential_.is_refused(); }

  // The caller sees to it that no call has to wait its turn, since the credential may be refused in the meantime.
  void call(os::Subprocess::Task task, std::function<void(const os::ProgramResult&)> on_end) {
    task.on_end = [this, on_end = std::move(on_end), sent_at = os::now_ms()](const os::ProgramResult& result) {
      note_refused_credential(result, sent_at);
      on_end(result);
    };
    calls_.run(std::move(task));
  }

  bool note_refused_credential(const os::ProgramResult& result, Millis sent_at) {
    if (!is_unauthorized(result.errors) && !is_plugin_failure(result.errors)) return false;
    credential_trouble_ = error_summary(result, "kubectl");
    credential_.note_refusal(sent_at, !is_plugin_failure(result.errors));
    watch_.reset();
    advance_within(0);
    return true;
  }

  [[nodiscard]] std::string outage() const {
    if (!credential_.is_refused())
      return listing_failure_.empty() ? "" : "Kubernetes does not answer: " + listing_failure_;
    // A credential that was renewed too soon would be taken for the refused one.
    const std::string advice = credential_.awaits_renewal() ? "; sign in again" : "";
    return "kubectl has no credential that the cluster accepts" + advice + ": " + credential_trouble_;
  }

  // ---- Watching and listing

  void watch_pods() {
    const auto on_pod = [this](Pod pod, bool gone) {
      const auto found = hosts_.find(pod.host);
      if (found == hosts_.end() || found->second.to_delete) return;
      Host& host = found->second;
      const std::string uid = pod.uid;
      const bool had_pod = host.view.pod().has_value();
      if (!had_pod) host.stale_listings = poller_.count();
      host.view.see(std::move(pod));
      if (gone) host.view.see_gone(uid);
      if (had_pod && !host.view.pod() && host.view.stage() < Stage::kPodRan) host.since = os::monotonic_ms();
      advance_within(0);
    };
    const auto on_end = [this](const os::ProgramResult& result, Millis started) {
      note_refused_credential(result, started);
    };
    watch_.emplace(*context_.loop, context_.options, selector_,
                   PodWatch::Handlers{.on_pod = on_pod, .on_gap = [this] { poller_.within(0); }, .on_end = on_end});
  }

  void list_objects() {
    if (!credential_.may_try()) return poller_.failed();
    const auto listing = std::make_shared<Listing>();
    os::Subprocess::Task task =
        kubectl_call(context_.options, {"get", resource_of(kind_) + ",pods", selector_, "-o", "json"});
    task.on_output = ObjectSplitter(1, [listing, kind = kind_](const Value& object) {
      const std::string name = object["metadata"]["labels"][kHostLabel].string_or_empty();
      if (object["kind"] == "Pod") {
        listing->pods.emplace(name, read_pod(object));
      } else if (!name.empty()) {
        listing->workloads[name] = read_workload(kind, object);
      }
    });
    call(std::move(task), [this, listing](const os::ProgramResult& result) {
      has_listed_ = true;
      std::vector<std::string> names;
      for (const auto& [name, workload] : listing->workloads) names.push_back(name);
      for (const auto& done : std::exchange(listers_, {})) done(names);
      if (result.succeeded()) {
        take_listing(*listing);
      } else {
        listing_failure_ = error_summary(result, "kubectl");
      }
      advance();
      result.succeeded() ? poller_.succeeded() : poller_.failed();
    });
  }

  void take_listing(const Listing& listing) {
    const bool ends_outage = !outage().empty();
    has_answered_ = true;
    listing_failure_.clear();
    credential_.note_acceptance();
    if (ends_outage) watch_.reset();
    bool wants_events = false;
    for (auto& [name, host] : hosts_) {
      if (ends_outage) {
        host.retry_at = 0;
        host.view.reset_deadline();
      }
      if (!host.to_delete && take_objects_of(name, host, listing))
        wants_events = wants_events || is_due_for_events(host);
    }
    if (wants_events && may_call() && !std::exchange(reading_events_, true)) read_events();
  }

  // False if the listing began too early to tell what the host lacks.
  bool take_objects_of(const std::string& name, Host& host, const Listing& listing) {
    bool pod_is_listed = false;
    for (auto [at, end] = listing.pods.equal_range(name); at != end; ++at) {
      host.view.see(at->second);
      pod_is_listed = pod_is_listed || (host.view.pod() && host.view.pod()->uid == at->second.uid);
    }
    if (poller_.count() <= host.stale_listings || host.to_create) return false;
    if (host.view.pod() && !pod_is_listed) host.view.see_gone(std::string(host.view.pod()->uid));
    const auto workload = listing.workloads.find(name);
    host.view.see_workload(
        workload != listing.workloads.end()
            ? workload->second
            : Workload{.status = ended(Exit::Cause::kPreempted, title_of(kind_) + " " + name + " was deleted")});
    return true;
  }

  static bool is_due_for_events(const Host& host) {
    const bool has_fault = host.view.deadline().has_value();
    return host.view.needs_events() && (has_fault || os::monotonic_ms() - host.since >= host.quiet_time());
  }

  // A role that may not list events goes without their explanations, and has only Pod Security's warning.
  void read_events() {
    const auto by_host = std::make_shared<std::map<std::string, std::vector<Value>>>();
    os::Subprocess::Task task = kubectl_call(context_.options, {"get", "events", "-o", "json"});
    task.on_output = ObjectSplitter(1, [this, by_host](const Value& event) {
      const std::string subject = event["involvedObject"]["name"].string_or_empty();
      const std::string name = subject.substr(0, subject.find('-'));
      if (hosts_.contains(name)) (*by_host)[name].push_back(event);
    });
    call(std::move(task), [this, by_host, began = os::monotonic_ms()](const os::ProgramResult& result) {
      const bool is_forbidden = mentions(result.errors, {"(Forbidden)"});
      bool is_queued = false;
      for (auto& [name, host] : hosts_) {
        if (host.to_create) continue;
        host.events_read_at = began;
        host.view.see_events(std::move((*by_host)[name]));
        if (is_forbidden && began - host.since >= kTimeToStartQuietly) host.view.see_warning(host.security_warning);
        is_queued = is_queued || host.view.is_suspended();
      }
      reading_events_ = is_queued && may_call();
      if (reading_events_) read_queue();
      advance();
    });
  }

  // This fails, and explains nothing, where Kueue is not installed or the role may not list its Workloads.
  void read_queue() {
    os::Subprocess::Task task = kubectl_call(context_.options, {"get", "workloads.kueue.x-k8s.io", "-o", "json"});
    task.on_output = ObjectSplitter(1, [this](const Value& workload) {
      for (const Value& owner : workload["metadata"]["ownerReferences"].items()) {
        const auto host = hosts_.find(owner["name"].string_or_empty());
        if (host != hosts_.end()) host->second.view.see_queue(kueue_reason(workload));
      }
    });
    call(std::move(task), [this](const os::ProgramResult&) {
      reading_events_ = false;
      advance();
    });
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
    if (!watch_ && may_call() && !hosts_.empty()) watch_pods();
    std::vector<std::string> to_delete;
    std::vector<std::function<void()>> removed;
    for (auto at = hosts_.begin(); at != hosts_.end();) {
      auto& [name, host] = *at++;
      if (host.to_create && !host.to_delete && !host.busy) review_creation(host);
      report(name, host, now);
      if (host.busy) continue;
      if (!host.when_removed.empty() && !host.may_exist) {
        std::ranges::move(host.when_removed, std::back_inserter(removed));
        hosts_.erase(std::string(name));
      } else if (now < host.retry_at) {
        advance_within(host.retry_at - now);
      } else if (!host.when_removed.empty() || host.to_delete) {
        to_delete.push_back(name);
      } else if (host.to_create && may_call() && creations_ < kKubectlsAtOnce) {
        create(name, host);
      }
    }
    if (!to_delete.empty() && may_call() && !deleting_) delete_hosts(to_delete);
    context_.on_outage(outage());
    for (const auto& done : removed) done();
  }

  void report(const std::string& name, Host& host, Millis now) {
    if (!host.when_removed.empty()) return;
    if (!host.to_create && adapt(host, host.view.error_text())) {
      host.view.start_over();
      host.to_delete = host.to_create = true;
      host.retry_at = 0;
    }
    // Patience runs out only on the word of the cluster, whose events may show that the fault has passed.
    const std::optional<Millis> deadline = host.view.deadline();
    const bool awaits_events = deadline && *deadline <= now && host.events_read_at < *deadline;
    const Stage precedent = raise_precedent(host.request, host.view.stage());
    for (const HostStatus& status : host.view.take_news(awaits_events ? *deadline - 1 : now, precedent)) {
      if (status.phase == HostStatus::Phase::kRequeued) host.since = now;
      if (host.when_removed.empty()) context_.on_status(name, status);
    }
    if (host.view.has_ended() || host.to_create) return;
    if (const auto next = host.view.deadline(); next && *next > now) advance_within(*next - now);
    const Millis pause =
        host.view.needs_events() ? std::clamp(now - host.since, host.quiet_time(), kListEvery) : kListEvery;
    poller_.within(awaits_events ? 0 : pause);
  }

  // Learns from the cluster's error, for all later hosts too. Returns whether that changes this host's manifest.
  bool adapt(Host& host, const std::string& error_text) {
    if (!host.may_create || host.view.has_ended() || host.view.stage() == Stage::kPodRan) return false;
    Adaptations asked = host.adaptations;
    asked.add_for(error_text);
    if (asked == host.adaptations) return false;
    adaptations_.add_for(error_text);
    return manifest_for(context_, host.request, adaptations_) != manifest_for(context_, host.request, host.adaptations);
  }

  // Settles what needs no call to the cluster.
  void review_creation(Host& host) {
    const bool has_precedent = has_answered_ || raise_precedent(host.request, Stage::kNone) > Stage::kNone;
    if (host.view.pod()) {
      host.to_create = false;  // an earlier controller made it, or a call that seemed to fail
    } else if (!conflict_.empty()) {
      refuse(host, conflict_);
    } else if (credential_.awaits_renewal() && !has_precedent && is_unauthorized(credential_trouble_)) {
      refuse(host, outage());
    } else if (credential_.is_refused()) {
      postpone(host, outage());
    }
  }

  static void refuse(Host& host, const std::string& why) {
    host.to_create = false;
    host.may_exist = host.failures > 0;
    host.view.see_workload({.status = ended(Exit::Cause::kNotStarted, why)});
  }

  void postpone(Host& host, const std::string& why) const {
    host.view.see_workload(
        {.status = {.reason = title_of(kind_) + " " + host.request.name + " cannot be made yet: " + why}});
  }

  void create(const std::string& name, Host& host) {
    host.busy = true;
    host.adaptations = adaptations_;
    ++creations_;
    os::Subprocess::Task task = kubectl_call(context_.options, {"create", "-f", "-"});
    task.input = to_json(manifest_for(context_, host.request, adaptations_));
    call(std::move(task), [this, name](const os::ProgramResult& result) {
      --creations_;
      on_created(hosts_.at(name), result);
      advance_within(0);
    });
  }

  void on_created(Host& host, const os::ProgramResult& result) {
    host.busy = false;
    host.stale_listings = poller_.count();
    const bool existed = mentions(result.errors, {"(AlreadyExists)"}) && !mentions(result.errors, {"being deleted"});
    if (result.succeeded() || existed) {
      host.to_create = false;
      host.failures = 0;
      host.since = os::monotonic_ms();
      host.security_warning = security_warning(result);
      host.view.see_workload({.status = {.reason = title_of(kind_) + " " + host.request.name + " has no pod yet"}});
      raise_precedent(host.request, Stage::kWorkloadMade);
      if (existed) poller_.within(0);
      return;
    }
    const std::string error_text = error_summary(result, "kubectl");
    if (credential_.is_refused() || host.view.pod() || adapt(host, error_text)) return;
    const bool is_final = program_is_missing(result) || classify_refusal(error_text) == FaultKind::kPermanent;
    if (is_final && raise_precedent(host.request, Stage::kNone) == Stage::kNone)
      return refuse(host, "its " + title_of(kind_) + " was refused: " + error_text);
    host.retry_at = os::monotonic_ms() + pause_after_failures(++host.failures);
    postpone(host, error_text);
  }

  void delete_hosts(const std::vector<std::string>& names) {
    deleting_ = true;
    for (const std::string& name : names) hosts_.at(name).busy = true;
    call(deletion_call(context_.options, names), [this, names](const os::ProgramResult& result) {
      deleting_ = false;
      for (const std::string& name : names) {
        Host& host = hosts_.at(name);
        host.busy = false;
        host.to_delete = host.to_delete && !result.succeeded();
        host.may_exist = !result.succeeded() || host.when_removed.empty();
        host.retry_at = result.succeeded() ? 0 : os::monotonic_ms() + pause_after_failures(++host.failures);
      }
      advance_within(0);
    });
  }

  PlatformContext context_;
  Kind kind_;
  std::string selector_;
  Poller poller_;
  ClientCalls calls_;
  CredentialGuard credential_;
  os::Timer advance_timer_;
  Millis advance_at_ = 0;
  std::optional<PodWatch> watch_;
  std::map<std::string, Host> hosts_;
  std::map<Size, Stage> precedents_;
  Adaptations adaptations_;
  std::string conflict_ = architecture_conflict(context_.options);
  std::vector<std::function<void(std::vector<std::string>)>> listers_;
  std::string listing_failure_;
  std::string credential_trouble_;
  bool has_listed_ = false;  // the first listing has ended, well or not
  bool has_answered_ = false;
  std::size_t creations_ = 0;  // under way
  bool deleting_ = false;
  bool reading_events_ = false;
};

std::vector<OptionSchema> kubernetes_options() {
  using Type = OptionSchema::Type;
  constexpr Millis kLinger = 3'600'000;
  // This outlasts a long weekend, and still frees the GPUs of a sweep that nobody comes back to.
  constexpr Millis kKeepResults = 96 * kLinger;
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
       {.name = "keep_results",
        .type = Type::kDuration,
        .fallback = kKeepResults,
        .help = "Without `storage`: how long a pod waits for a controller to collect what its trial left."},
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

trimtab::ExecutorKind trimtab::kubernetes_kind() {
  return {.schema = {.name = "kubernetes", .help = "Runs trials in pods.", .options = kubernetes::kubernetes_options()},
          .on_demand = true,
          .make = [](PlatformContext context) {
            return std::make_unique<kubernetes::KubernetesPlatform>(std::move(context));
          }};
}
