// The executor `slurm`.
#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

#include "executors/client_calls.h"
#include "executors/host_checks.h"
#include "executors/platform.h"
#include "executors/poller.h"
#include "executors/slurm/allocation.h"
#include "executors/slurm/checks.h"
#include "executors/slurm/commands.h"
#include "executors/slurm/jobs.h"
#include "executors/slurm/limits.h"
#include "executors/slurm/options.h"

namespace trimtab::slurm {
namespace {

constexpr Millis kLeastPollGap = 1000;
// A dismissed agent is on its way out, and its job should go down as completed rather than canceled.
constexpr Millis kCancelDelay = 500;
// Some sites answer squeue from a cache, which does not show a new job at once.
constexpr Millis kTimeToAppear = 120'000;
// PartitionConfig is Slurm's first word for every job that does not fit. Its scheduler soon has a more exact one.
constexpr Millis kTimeForExactReason = 5000;
// How long a look at a request's limits holds. It holds longer if none was broken, and Slurm's reason stays the same.
constexpr Millis kLimitsHold = 30'000;
constexpr Millis kMetLimitsHold = 600'000;
constexpr std::size_t kCallsAtOnce = 2;
// The threads for the calls of Slurm's programs, and for the agents that read what ended jobs have left.
constexpr std::int64_t kThreadsForJobs = 32;

using Cancellations = std::map<std::string, std::string>;        // job id to host name; empty for a duplicate
using JobIds = std::map<std::string, std::vector<std::string>>;  // by cluster
using Answers = ClientCalls::Results;                            // by cluster

// Where --clusters or a site's own sbatch has sent a job to another cluster than the usual one, this file beside the
// job's output names that cluster, for the next controller and for `gc`.
constexpr const char* kClusterNote = "/job.cluster";

void note_cluster(const HostRequest& request, const std::string& cluster) try {
  os::write_file_atomically(os::parent_path(request.output_file) + kClusterNote, cluster);
} catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): the clusters that the options name are asked in any case
}

std::set<std::string> noted_clusters(const std::string& state_dir) {
  const std::string homes = state_dir + "/hosts/";
  std::set<std::string> clusters;
  if (!os::is_directory(homes)) return clusters;
  for (const std::string& host : os::list_directory(homes)) {
    if (const auto cluster = os::try_read_file(homes + host + kClusterNote)) clusters.insert(*cluster);
  }
  return clusters;
}

// Accounting calls a job "allocation" if it heard of its end before its start. Else the name guards against an id that
// has been used again.
Job as_accounted(const std::string& name, Job known, std::string_view sacct_output) {
  for (const Job& job : parse_accounting(sacct_output)) {
    if (job.is_over() && job.id == known.id && (job.name == name || job.name == "allocation")) known = job;
  }
  return known;
}

// What to add to the reason why Slurm will not run a job. Empty unless the job is a gang's.
std::string note_on_division(const HostRequest& request) {
  if (request.workers == 1 && request.group.empty()) return "";
  return "; it was for " + count_of(std::max<std::int64_t>(1, std::ssize(request.group)), "node") + " with " +
         count_of(request.workers, "worker") + " each, which executor.workers_per_host changes";
}

class SlurmPlatform final : public Platform {
 public:
  explicit SlurmPlatform(PlatformContext context)
      : context_(std::move(context)),
        prefix_(host_name_prefix(context_.experiment_id)),
        clusters_(clusters_in(context_.options)),
        poll_(context_.options["poll"].as_int()),
        poller_(*context_.loop, std::min(poll_, kLeastPollGap), [this] { poll(); }),
        submissions_(*context_.loop, kCallsAtOnce),
        calls_(*context_.loop, kCallsAtOnce),
        advance_timer_(*context_.loop),
        cancel_timer_(*context_.loop) {}

  std::vector<Check> checks() override {
    std::vector<Check> checks = check_access(context_);
    std::ranges::move(check_own_host(kThreadsForJobs), std::back_inserter(checks));
    return checks;
  }

  void submit(const HostRequest& request) override { adopt(request, true); }
  void follow(const HostRequest& request) override { adopt(request, false); }
  void refresh(const std::function<void()>& done) override { poller_.then(done); }

  void remove(const std::string& name, const std::function<void()>& done) override {
    if (further_nodes_.erase(name) > 0) return context_.loop->post(done);
    hosts_[name].when_removed.push_back(done);
    advance_soon();
  }

  void list(const std::function<void(std::vector<std::string>)>& done) override {
    listers_.push_back(done);
    poller_.within(0);
  }

  std::vector<ExistingHost> existing_hosts() override {
    std::vector<ExistingHost> found;
    for (const Job& job : read_queue()) {
      const bool ours = job.name.starts_with(prefix_);
      if (job.is_over() || !(ours || (job.name.starts_with("tt") && job.folder == context_.state_dir))) continue;
      found.push_back({job.name, "job " + job.id + ", " + job.state, ours});
    }
    return found;
  }

  void purge(const std::vector<std::string>& names) override {
    JobIds ids;
    for (const Job& job : read_queue()) {
      if (!job.is_over() && std::ranges::find(names, job.name) != names.end()) ids[job.cluster].push_back(job.id);
    }
    for (const auto& [cluster, its_ids] : ids) run_or_throw(scancel_call(cluster, its_ids));
  }

 private:
  // What Slurm has done in this run with the jobs that ask for the same.
  struct Shape {
    bool accepted = false;
    bool has_run = false;
    std::string broken_limits;
    std::string limits_reason;  // the pending reason for which the limits were looked up
    Millis limits_read_at = 0;
    bool is_reading_limits = false;
  };

  struct Host {
    HostRequest request;
    Shape* shape = nullptr;
    bool may_submit = false;
    bool busy = false;             // a call about its job is under way
    bool over = false;             // Slurm has no living job for it, and will have none
    bool settled = false;          // its end was reported
    std::int64_t stale_polls = 0;  // polls up to this one began too early to tell whether it has a job
    Millis submit_at = 0;
    Millis appears_by = 0;
    std::optional<Millis> first_seen;  // in the queue
    int refusals = 0;
    std::string job_id;
    std::string cluster;
    RequeueTracker runs;
    std::optional<HostStatus> reported;
    std::vector<std::function<void()>> when_removed;
  };

  void adopt(const HostRequest& request, bool may_submit) {
    if (!request.group.empty() && request.group.front() != request.name)
      return void(further_nodes_.insert(request.name));
    Shape& shape = shapes_[allocation_flags(context_.options, request)];
    shape.has_run = shape.has_run || request.has_precedent;
    const std::string noted = os::try_read_file(os::parent_path(request.output_file) + kClusterNote).value_or("");
    hosts_.try_emplace(request.name, Host{.request = request,
                                          .shape = &shape,
                                          .may_submit = may_submit,
                                          .cluster = noted.empty() ? only_cluster().value_or("") : noted});
    advance_soon();
  }

  // The cluster that takes every job. Nullopt if sbatch has a choice.
  [[nodiscard]] std::optional<std::string> only_cluster() const {
    return clusters_.size() == 1 && clusters_.front() != "all" ? std::optional(clusters_.front()) : std::nullopt;
  }

  // A refusal of such a job says nothing against the job.
  static bool was_accepted_before(const Host& host) { return host.shape->accepted || host.shape->has_run; }

  void advance_soon() {
    last_change_ = os::monotonic_ms();
    advance_timer_.start(0, [this] { advance_all(); });
  }

  // ---- Asking

  // The jobs on all clusters, for `gc`. This blocks.
  [[nodiscard]] std::vector<Job> read_queue() const {
    std::set<std::string> clusters = noted_clusters(context_.state_dir);
    clusters.insert(clusters_.begin(), clusters_.end());
    std::vector<Job> jobs;
    for (const std::string& cluster : clusters)
      std::ranges::move(parse_queue(run_or_throw(squeue_call(cluster)), cluster), std::back_inserter(jobs));
    return jobs;
  }

  void poll() {
    std::set<std::string> clusters(clusters_.begin(), clusters_.end());
    for (const auto& [name, host] : hosts_) {
      if (!host.cluster.empty()) clusters.insert(host.cluster);
    }
    std::map<std::string, os::Subprocess::Task> tasks;
    for (const std::string& cluster : clusters) tasks[cluster] = squeue_call(cluster);
    calls_.run_all(std::move(tasks), [this](const Answers& answers) { on_queues(answers); });
  }

  // Of several clusters, one that has none of the jobs may be down.
  [[nodiscard]] const os::ProgramResult* missing_answer(const Answers& answers) const {
    const bool any_answered = std::ranges::any_of(answers, [](const auto& entry) { return entry.second.succeeded(); });
    for (const auto& answer : answers) {
      const auto may_be_there = [&](const auto& entry) {
        const Host& host = entry.second;
        return !host.over && (host.cluster == answer.first || (!host.may_submit && !answers.contains(host.cluster)));
      };
      if (!answer.second.succeeded() && (!any_answered || std::ranges::any_of(hosts_, may_be_there)))
        return &answer.second;
    }
    return nullptr;
  }

  void on_queues(const Answers& answers) {
    if (const os::ProgramResult* failed = missing_answer(answers)) return on_no_answer(*failed);
    context_.on_outage("");
    queue_.clear();
    for (const auto& [cluster, call] : answers) {
      for (Job& job : parse_queue(call.output, cluster)) {
        if (job.name.starts_with(prefix_)) queue_[job.name].push_back(std::move(job));
      }
    }
    answered_polls_ = poller_.count();
    answer_listers();
    advance_all();
    look_up_vanished();
  }

  void on_no_answer(const os::ProgramResult& call) {
    const std::string error_text = error_summary(call, "squeue");
    context_.on_outage("Slurm does not answer: " + error_text);
    answer_listers();
    for (const std::string& name : host_names()) {
      Host& host = hosts_.at(name);
      if (!host.may_submit || host.busy) continue;
      if (!finds_no_slurm(call) || was_accepted_before(host)) {
        report(name, {.reason = "Slurm does not answer: " + error_text});
      } else if (program_is_missing(call)) {
        refuse(name, error_text + "; run trimtab where Slurm's programs are, as on a login node");
      } else {
        refuse(name, "Slurm cannot be asked: " + error_text);
      }
    }
    poller_.failed();
  }

  void answer_listers() {
    std::vector<std::string> names;
    for (const auto& [name, jobs] : queue_) {
      if (!std::ranges::all_of(jobs, &Job::is_over)) names.push_back(name);
    }
    for (const auto& done : std::exchange(listers_, {})) done(names);
  }

  // Slurm forgets a job minutes after its end. Accounting, which may be off or lag, and the job's output remain.
  void look_up_vanished() {
    std::map<std::string, Job> vanished;
    JobIds ids;
    for (const auto& [name, host] : hosts_) {
      if (!is_current(host) || host.may_submit || host.over || queue_.contains(name)) continue;
      if (os::monotonic_ms() < host.appears_by) continue;
      Job& job = vanished[name] = job_from_output(output_of(host));
      if (!host.job_id.empty()) job.id = host.job_id;
      if (!job.is_over()) job.state.clear();
      if (!job.id.empty()) ids[host.cluster].push_back(job.id);
      job.cluster = host.cluster;
    }
    std::map<std::string, os::Subprocess::Task> tasks;
    for (const auto& [cluster, its_ids] : ids) tasks[cluster] = sacct_call(cluster, its_ids);
    calls_.run_all(std::move(tasks), [this, vanished](const Answers& answers) {
      for (const auto& [name, job] : vanished) {
        if (!hosts_.contains(name)) continue;
        const auto answer = answers.find(job.cluster);
        observe(name, answer == answers.end() ? job : as_accounted(name, job, answer->second.output));
      }
      poller_.succeeded();
    });
  }

  // ---- Acting on the answer

  [[nodiscard]] std::vector<std::string> host_names() const {
    const auto names = std::views::keys(hosts_);
    return {names.begin(), names.end()};
  }

  [[nodiscard]] bool is_current(const Host& host) const { return !host.busy && answered_polls_ > host.stale_polls; }

  void advance_all() {
    for (const std::string& name : host_names()) advance(name);
    const bool any_alive = std::ranges::any_of(hosts_, [](const auto& entry) { return !entry.second.over; });
    // Jobs mostly change soon after something was done to them.
    if (any_alive) poller_.within(answered_polls_ == 0 ? 0 : std::min(poll_, (os::monotonic_ms() - last_change_) / 2));
  }

  void advance(const std::string& name) {
    Host& host = hosts_.at(name);
    const Job* job = is_current(host) ? find_job(name, host) : nullptr;
    if (!host.when_removed.empty()) {
      advance_removal(name, job);
    } else if (job != nullptr) {
      observe(name, *job);
    } else if (is_current(host) && host.may_submit && os::monotonic_ms() >= host.submit_at) {
      submit_job(name);
    }
  }

  // An sbatch that seemed to fail may have made a job after all. Such a duplicate is canceled.
  const Job* find_job(const std::string& name, Host& host) {
    const auto found = queue_.find(name);
    if (found == queue_.end()) return nullptr;
    std::vector<Job>& jobs = found->second;
    // Slurm keeps a record of some jobs that it has refused.
    std::erase_if(
        jobs, [&host](const Job& job) { return job.state == "FAILED" && job.nodes.empty() && job.id != host.job_id; });
    if (jobs.empty()) return nullptr;
    // In a federation one job may show twice, and is REVOKED where it does not run.
    const auto chosen = std::ranges::min_element(jobs, {}, [&host](const Job& job) {
      return std::tuple(job.id != host.job_id, job.is_over(), job.state == "REVOKED");
    });
    for (const Job& job : jobs) {
      if (job.id != chosen->id && !job.is_over()) cancel(job.cluster, job.id, "");
    }
    host.job_id = chosen->id;
    set_cluster(host, chosen->cluster);
    if (!host.first_seen) host.first_seen = os::monotonic_ms();
    host.appears_by = 0;
    host.may_submit = false;
    return &*chosen;
  }

  static void set_cluster(Host& host, const std::string& cluster) {
    if (std::exchange(host.cluster, cluster) != cluster && !cluster.empty()) note_cluster(host.request, cluster);
  }

  // Returns what is known, and looks the limits up if that is out of date.
  std::string broken_limits_of(const Job& job, Shape& shape) {
    const Millis now = os::monotonic_ms();
    // Jobs of one shape may show different reasons, which must not make each poll look again.
    const bool is_recent = now < shape.limits_read_at + kLimitsHold;
    const bool still_holds =
        shape.broken_limits.empty() && now < shape.limits_read_at + kMetLimitsHold && job.reason == shape.limits_reason;
    if (shape.limits_read_at != 0 && (is_recent || still_holds)) return shape.broken_limits;
    if (std::exchange(shape.is_reading_limits, true)) return "";
    calls_.run_all(limit_calls(job), [this, &shape, reason = job.reason](const Answers& answers) {
      shape.is_reading_limits = false;
      shape.broken_limits = broken_limits(answers);
      shape.limits_reason = reason;
      shape.limits_read_at = os::monotonic_ms();
      if (!shape.broken_limits.empty()) advance_soon();
    });
    return "";
  }

  void observe(const std::string& name, Job job) {
    Host& host = hosts_.at(name);
    host.over = job.is_over();
    if (host.settled) return;
    const bool is_pending = job.state == "PENDING";
    if (is_pending && job.reason == "PartitionConfig" &&
        os::monotonic_ms() < host.first_seen.value_or(0) + kTimeForExactReason)
      return poller_.within(kLeastPollGap);
    if (host.shape->has_run) host.runs.note_precedent();
    if (!host.shape->has_run && job.may_break_limits()) job.broken_limits = broken_limits_of(job, *host.shape);
    for (HostStatus& status : host.runs.observe(job, [&host] { return output_of(host); })) {
      const bool never_starts = is_pending && status.verdict && status.verdict->cause == Exit::Cause::kNotStarted;
      if (never_starts) status.verdict->detail += note_on_division(host.request);
      host.shape->accepted = !never_starts;
      host.shape->has_run = host.shape->has_run || status.phase == HostStatus::Phase::kRunning;
      report(name, status);
    }
  }

  static std::string output_of(const Host& host) { return os::try_read_file(host.request.output_file).value_or(""); }

  void report(const std::string& name, const HostStatus& status) {
    Host& host = hosts_.at(name);
    if (host.settled || !host.when_removed.empty()) return;
    if (!is_news(std::exchange(host.reported, status), status)) return;
    if (status.phase != HostStatus::Phase::kPending) last_change_ = os::monotonic_ms();
    host.settled = status.phase == HostStatus::Phase::kEnded;
    const std::vector<std::string> group = host.request.group;
    context_.on_status(name, status);
    for (const std::string& member : group) {
      if (further_nodes_.contains(member)) context_.on_status(member, status);
    }
  }

  void submit_job(const std::string& name) {
    Host& host = hosts_.at(name);
    host.busy = true;
    os::Subprocess::Task task = sbatch_call(context_, host.request);
    task.on_end = [this, name](const os::ProgramResult& call) { on_submitted(name, call); };
    submissions_.run(std::move(task));
  }

  void on_submitted(const std::string& name, const os::ProgramResult& call) {
    Host& host = hosts_.at(name);
    host.busy = false;
    host.stale_polls = poller_.count();
    advance_soon();
    if (call.succeeded()) {
      host.may_submit = false;
      host.shape->accepted = true;
      const std::string cluster = submitted_cluster(call.output);
      if (!cluster.empty()) set_cluster(host, cluster);
      // Without its cluster, an id might be taken for that of another job. The queue will show both.
      if (!cluster.empty() || only_cluster()) host.job_id = submitted_job_id(call.output);
      host.appears_by = os::monotonic_ms() + kTimeToAppear;
      host.runs.mark_just_submitted();
    } else if (was_accepted_before(host) || sbatch_may_succeed_later(call)) {
      host.submit_at = os::monotonic_ms() + pause_after_failures(++host.refusals);
      report(name, {.reason = "Slurm does not take its job yet: " + error_summary(call, "sbatch")});
    } else {
      refuse(name, "Slurm refused its job: " + error_summary(call, "sbatch") + note_on_division(host.request));
    }
  }

  void refuse(const std::string& name, const std::string& why) {
    Host& host = hosts_.at(name);
    host.may_submit = false;
    host.over = true;
    advance_soon();
    report(name, ended(Exit::Cause::kNotStarted, why));
  }

  // ---- Removing

  void advance_removal(const std::string& name, const Job* job) {
    Host& host = hosts_.at(name);
    if (host.busy) return;
    if (host.over || (is_current(host) && (job == nullptr ? host.job_id.empty() : job->is_over()))) {
      const auto callbacks = std::move(host.when_removed);
      hosts_.erase(name);
      for (const auto& done : callbacks) done();
    } else if (!host.job_id.empty()) {
      host.busy = true;
      cancel(host.cluster, host.job_id, name);
    }
  }

  void cancel(const std::string& cluster, const std::string& job_id, const std::string& host_name) {
    to_cancel_[cluster][job_id] = host_name;
    if (!cancel_timer_.pending())
      cancel_timer_.start(kCancelDelay, [this] {
        for (const auto& [its_cluster, batch] : std::exchange(to_cancel_, {})) send_cancellations(its_cluster, batch);
      });
  }

  void send_cancellations(const std::string& cluster, const Cancellations& batch) {
    const auto ids = std::views::keys(batch);
    os::Subprocess::Task task = scancel_call(cluster, {ids.begin(), ids.end()});
    task.on_end = [this, batch](const os::ProgramResult& call) {
      for (const auto& [id, name] : batch) {
        if (name.empty()) continue;
        hosts_.at(name).busy = false;
        hosts_.at(name).over = call.succeeded();
      }
      if (call.succeeded()) {
        advance_soon();
      } else {
        poller_.within(0);  // the poll shows the jobs that are left, which are canceled again
      }
    };
    calls_.run(std::move(task));
  }

  PlatformContext context_;
  std::string prefix_;
  std::vector<std::string> clusters_;
  Millis poll_;
  Poller poller_;
  ClientCalls submissions_;
  ClientCalls calls_;  // all other calls, which need not wait behind submissions
  os::Timer advance_timer_;
  os::Timer cancel_timer_;
  std::map<std::vector<std::string>, Shape> shapes_;  // by sbatch's flags
  std::map<std::string, Host> hosts_;
  std::set<std::string> further_nodes_;            // the hosts that are further nodes of another's job
  std::map<std::string, std::vector<Job>> queue_;  // by name, as of the last poll
  std::vector<std::function<void(std::vector<std::string>)>> listers_;
  std::int64_t answered_polls_ = 0;
  Millis last_change_ = 0;
  std::map<std::string, Cancellations> to_cancel_;  // by cluster
};

std::vector<OptionSchema> slurm_options() {
  using Type = OptionSchema::Type;
  constexpr Millis kLinger = 60'000;  // a job's files stay in the shared folder, so it need not wait long
  return common_options(
      {{.name = "partition", .type = Type::kText, .help = "The partition, or several with commas between them."},
       {.name = "account", .type = Type::kText, .help = "The account to charge."},
       {.name = "qos", .type = Type::kText, .help = "The quality of service."},
       {.name = "time",
        .type = Type::kDuration,
        .help = "Each job's time limit; by default a little over limits.trial_time, or else the partition's."},
       {.name = "gres",
        .type = Type::kText,
        .help = "For each worker, as in gpu:a100:2; by default gpu:N, from resources.gpus."},
       {.name = "options", .type = Type::kTextList, .help = "More arguments for sbatch, as in --constraint=avx512."},
       {.name = "poll",
        .type = Type::kDuration,
        .fallback = 15'000,
        .help = "The longest time between two calls of squeue."}},
      kLinger);
}

}  // namespace
}  // namespace trimtab::slurm

trimtab::ExecutorKind trimtab::slurm_kind() {
  return {.schema = {.name = "slurm", .help = "Runs trials as Slurm jobs.", .options = slurm::slurm_options()},
          .on_demand = true,
          .shared_folder = true,
          .grants_groups = true,
          .make = [](PlatformContext context) { return std::make_unique<slurm::SlurmPlatform>(std::move(context)); },
          .nodes = slurm::ask_for_nodes};
}
