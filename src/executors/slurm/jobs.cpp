#include "executors/slurm/jobs.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "core/text.h"
#include "executors/client_calls.h"
#include "executors/platform.h"

namespace trimtab::slurm {
namespace {

using Cause = Exit::Cause;
using Phase = HostStatus::Phase;

constexpr std::string_view kAnnouncement = "trimtab: this is job ";
constexpr std::string_view kNoticeMark = "*** JOB ";

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// "3:0", or in squeue of older versions the status that wait(2) gave.
void read_exit(std::string_view text, Job& job) {
  const std::size_t colon = text.find(':');
  const std::int64_t first = parse_integer(text.substr(0, colon)).value_or(0);
  job.exit_code = colon == std::string_view::npos ? first / 256 : first;
  job.exit_signal = colon == std::string_view::npos ? first % 128 : parse_integer(text.substr(colon + 1)).value_or(0);
}

// Empty for a line that is not about a job.
std::vector<std::string> fields_of(std::string_view line, std::size_t least_fields) {
  std::vector<std::string> fields = split(line, '|');
  if (fields.size() < least_fields || !parse_integer(fields[1])) fields.clear();
  return fields;
}

std::string title_of(const Job& job) { return job.id.empty() ? "its Slurm job" : "Slurm job " + job.id; }

// Whether a pending job will ever start.
enum class StartChance : std::uint8_t {
  kStartsInTime,
  kNeedsNewJob,  // Slurm holds the job after launches that failed
  kBreaksLimit,  // the job starts only if the site changes a limit or a permission
  kHeldAsUnfit,  // the same, and Slurm does not look at it again
  kNeverStarts,
};

// As against the limits on all of a user's or a group's jobs, which make room when others end.
bool is_limit_on_one_job(std::string_view reason) {
  return reason.ends_with("PerJob") || reason.ends_with("PerJobLimit") || reason.ends_with("PerNode") ||
         reason.starts_with("QOSMin");
}

// `reason` is as Slurm's job_state_reason.c spells it. A job in several partitions shows the reason of only one.
StartChance start_chance_of(std::string_view reason, bool in_several_partitions) {
  // Some versions join the words of a sentence with underscores.
  std::string words(reason);
  std::ranges::replace(words, '_', ' ');
  if (reason == "DependencyNeverSatisfied") return StartChance::kNeverStarts;
  if (reason == "JobHoldMaxRequeue" || mentions(words, {"requeued held"})) return StartChance::kNeedsNewJob;
  if (is_one_of(reason, {"BadConstraints", "ReservationDeleted", "ReservationInvalid"}) ||
      (words.starts_with("Reservation ") && words.ends_with(" was deleted")))
    return StartChance::kHeldAsUnfit;
  if (is_one_of(reason, {"InvalidAccount", "InvalidQOS"}) ||
      (reason.starts_with("Assoc") && is_limit_on_one_job(reason)))
    return StartChance::kBreaksLimit;
  const bool breaks_partitions_limit = is_one_of(reason, {"PartitionTimeLimit", "PartitionNodeLimit", "PartitionConfig",
                                                          "MaxMemPerLimit", "AccountNotAllowed", "QOSNotAllowed"}) ||
                                       is_limit_on_one_job(reason) || mentions(words, {"use this partition"});
  return breaks_partitions_limit && !in_several_partitions ? StartChance::kBreaksLimit : StartChance::kStartsInTime;
}

// What a reason means to the user. Empty if it is not known, or speaks for itself.
std::string_view meaning_of(std::string_view reason) {
  static constexpr auto kMeanings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"Resources", "it is next, once nodes are free"},
      {"Priority", "other jobs come first"},
      {"BeginTime", "it may not start yet, as for a while after a requeue"},
      {"JobHeldUser", "'scontrol release' lets it start"},
      {"JobHeldAdmin", "an administrator holds it"},
      {"PartitionTimeLimit", "executor.time is more than the partition allows"},
      {"PartitionConfig", "it asks for more than the partition has or allows"},
      {"MaxMemPerLimit", "it asks for more memory than the partition allows"},
      {"BadConstraints", "no node has all that it asks for"},
      {"ReqNodeNotAvail", "nodes are down or reserved; a shorter executor.time may fit before a reservation"},
      {"QOSMin", "it asks for less than its QOS demands"},
      {"QOSNotAllowed", "the partition does not take this executor.qos"},
      {"AccountNotAllowed", "the partition does not take this executor.account"},
      {"QOS", "a limit of its QOS is reached"},
      {"Assoc", "a limit of its account is reached"},
  });
  const auto* found = std::ranges::find_if(kMeanings, [&](const auto& pair) { return reason.starts_with(pair.first); });
  return found == kMeanings.end() ? "" : found->second;
}

std::string reason_in_words(const Job& job) {
  if (job.reason.empty() || job.reason == "None") return "";
  const std::string meaning(meaning_of(job.reason));
  return " (" + job.reason + (meaning.empty() ? "" : ": " + meaning) + ")";
}

// Slurm leaves a job that breaks a limit in the queue for ever, so trimtab has to give it up.
HostStatus status_while_pending(const Job& job, bool has_precedent) {
  const std::string title = title_of(job);
  if (!job.broken_limits.empty() && !has_precedent) {
    return ended(Cause::kNotStarted,
                 title + " can never start (" + job.reason + "): by itself it breaks " + job.broken_limits);
  }
  switch (start_chance_of(job.reason, mentions(job.partition, {","}))) {
    case StartChance::kStartsInTime: break;
    case StartChance::kNeedsNewJob:
      return ended(Cause::kLost, title + " could not be launched on its node" + reason_in_words(job));
    case StartChance::kBreaksLimit:
      if (has_precedent) break;
      [[fallthrough]];
    case StartChance::kHeldAsUnfit:
      if (has_precedent) return ended(Cause::kLost, title + " is held, and a new one is needed" + reason_in_words(job));
      [[fallthrough]];
    case StartChance::kNeverStarts: return ended(Cause::kNotStarted, title + " can never start" + reason_in_words(job));
  }
  return {.reason = title + " is pending" + reason_in_words(job)};
}

HostStatus status_after_failure(const Job& job, std::string_view output) {
  const std::string title = title_of(job);
  if (job.exit_code == 128 + SIGTERM || job.exit_signal == SIGTERM) {
    return ended(Cause::kPreempted, title + " was told to end by SIGTERM");
  }
  if (job.exit_signal == SIGKILL) return ended(Cause::kLost, "the agent in " + title + " was killed");
  const auto announced_runs = std::ranges::count_if(
      split(output, '\n'), [](const std::string& line) { return mentions(line, {kAnnouncement}); });
  if (announced_runs == 0) {
    return ended(Cause::kNotStarted, title + " failed on " + job.nodes + reason_in_words(job) +
                                         " and wrote nothing; the state folder must be on a file system that the "
                                         "nodes share (see --dir)");
  }
  // An earlier run shows that the job is sound, so Slurm or the node is at fault.
  if (announced_runs <= job.restarts) {
    return ended(Cause::kLost,
                 title + " was requeued, and then could not be launched on " + job.nodes + reason_in_words(job));
  }
  const std::string words = last_line_of(output);
  return ended(Cause::kSignaled, title + " failed" + (words.starts_with(kAnnouncement) ? "" : ": " + words));
}

HostStatus status_once_over(const Job& job, std::string_view output) {
  const std::string title = title_of(job);
  const std::string& state = job.state;
  if (state == "PREEMPTED" || job.preempted) return ended(Cause::kPreempted, title + " was preempted");
  if (state == "TIMEOUT" || job.reason == "TimeLimit")
    return ended(Cause::kTimedOut, title + " reached its time limit");
  if (state == "DEADLINE") return ended(Cause::kTimedOut, title + " reached its deadline");
  if (state == "OUT_OF_MEMORY") return ended(Cause::kSignaled, title + " ran out of memory; raise resources.memory");
  if (state == "NODE_FAIL" || state == "BOOT_FAIL") {
    return ended(Cause::kLost, "the node of " + title + " failed" + (job.nodes.empty() ? "" : " (" + job.nodes + ")"));
  }
  if (state == "CANCELLED") return ended(Cause::kSignaled, title + " was canceled from outside trimtab");
  if (state == "REVOKED") return ended(Cause::kLost, title + " was revoked, and no cluster of the federation shows it");
  if (state == "FAILED") return status_after_failure(job, output);
  if (state == "COMPLETED") return ended(Cause::kLost, title + " ended while no controller was in reach");
  return ended(Cause::kLost, title + " is gone, and Slurm has no record of why");
}

HostStatus status_of(const Job& job, std::string_view output, bool has_precedent) {
  if (job.is_over()) return status_once_over(job, output);
  if (is_one_of(job.state, {"PENDING", "REQUEUE_HOLD", "RESV_DEL_HOLD"}))
    return status_while_pending(job, has_precedent);
  if (is_one_of(job.state, {"RUNNING", "SIGNALING", "RESIZING"})) return {.phase = Phase::kRunning};
  if (is_one_of(job.state, {"COMPLETING", "STAGE_OUT"})) {
    const bool cause_shows = job.preempted || job.reason == "TimeLimit";
    return {.phase = Phase::kEnding, .verdict = cause_shows ? status_once_over(job, "").verdict : std::nullopt};
  }
  return {.reason = title_of(job) + " is in the state " + job.state + reason_in_words(job)};
}

Exit verdict_on_requeue(const Job& job, std::string_view state) {
  const std::string title = title_of(job);
  if (state == "PREEMPTED") return {.cause = Cause::kPreempted, .detail = title + " was preempted and requeued"};
  if (state == "REQUEUED") return {.cause = Cause::kPreempted, .detail = title + " was requeued on request"};
  if (state == "NODE_FAIL") return {.cause = Cause::kLost, .detail = title + " was requeued after its node failed"};
  return {.cause = Cause::kLost, .detail = title + " was requeued without notice, as happens when a node fails"};
}

}  // namespace

bool Job::is_over() const {
  return is_one_of(state, {"", "COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL",
                           "DEADLINE", "OUT_OF_MEMORY", "REVOKED"});
}

bool Job::may_break_limits() const {
  if (state != "PENDING" || start_chance_of(reason, mentions(partition, {","})) != StartChance::kStartsInTime)
    return false;
  return reason.starts_with("QOS") || reason.starts_with("Assoc") || mentions(reason, {"PerAccount"}) ||
         start_chance_of(reason, false) == StartChance::kBreaksLimit;
}

std::vector<Job> parse_queue(std::string_view squeue_output, std::string cluster) {
  constexpr std::string_view kClusterHeading = "CLUSTER: ";
  std::vector<Job> jobs;
  for (const std::string& line : split(squeue_output, '\n')) {
    if (line.starts_with(kClusterHeading)) cluster = trim(line.substr(kClusterHeading.size()));
    const std::vector<std::string> row = fields_of(line, 10);
    if (row.empty()) continue;
    Job& job = jobs.emplace_back(Job{.name = row[0],
                                     .id = row[1],
                                     .cluster = cluster,
                                     .state = row[2],
                                     .reason = valid_utf8(row[8]),
                                     .partition = row[6],
                                     .nodes = row[7],
                                     .folder = row[9],
                                     .restarts = parse_integer(row[3]).value_or(0),
                                     .preempted = !is_one_of(row[4], {"", "N/A", "None", "Unknown"})});
    read_exit(row[5], job);
  }
  return jobs;
}

std::vector<Job> parse_accounting(std::string_view sacct_output) {
  std::vector<Job> jobs;
  for (const std::string& line : split(sacct_output, '\n')) {
    const std::vector<std::string> row = fields_of(line, 5);
    if (row.empty()) continue;
    const std::string state = row[2].substr(0, row[2].find(' '));  // "CANCELLED by 1000"
    read_exit(row[3], jobs.emplace_back(Job{.name = row[0], .id = row[1], .state = state, .nodes = row[4]}));
  }
  return jobs;
}

std::string announcement_command() { return "echo \"" + std::string(kAnnouncement) + "$SLURM_JOB_ID\"\n"; }

Job job_from_output(std::string_view output) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kNotices = {{
      {"DUE TO TIME LIMIT", "TIMEOUT"},
      {"DUE TO PREEMPTION", "PREEMPTED"},
      {"DUE TO NODE FAILURE", "NODE_FAIL"},
      {"DUE TO JOB REQUEUE", "REQUEUED"},
      {"CANCELLED AT", "CANCELLED"},
  }};
  Job job;
  for (const std::string& line : split(output, '\n')) {
    const auto* notice = std::ranges::find_if(kNotices, [&](const auto& pair) { return mentions(line, {pair.first}); });
    if (line.starts_with(kAnnouncement) && parse_integer(line.substr(kAnnouncement.size()))) {
      job = {.id = line.substr(kAnnouncement.size())};
    } else if (mentions(line, {kNoticeMark}) && notice != kNotices.end()) {
      job.state = notice->second;
    } else if (job.state.empty() && mentions(line, {"oom-kill event", "oom_kill event"})) {
      job.state = "OUT_OF_MEMORY";
    }
  }
  return job;
}

std::vector<HostStatus> RequeueTracker::observe(Job job, const std::function<std::string()>& read_output) {
  job.restarts = std::max(job.restarts, restarts_.value_or(0));  // accounting does not count them
  const HostStatus status = status_of(job, job.is_over() ? read_output() : "", has_precedent_ || job.restarts > 0);
  // The count of restarts rises while the old run is still ending.
  const bool ending = status.phase == Phase::kEnding;
  if (!restarts_) restarts_ = job.restarts - (ending && job.preempted ? 1 : 0);
  preempted_ = preempted_ || (ending && job.preempted);
  if (ending && job.preempted && job.restarts > *restarts_) {
    return {{.phase = Phase::kEnding, .verdict = verdict_on_requeue(job, "PREEMPTED"), .returns = true}};
  }
  if (job.restarts <= *restarts_ || ending || job.is_over()) return {status};

  // The next run may have begun, and what it has written follows the last notice.
  std::string output = read_output();
  output.erase(0, output_of_past_runs_);
  const std::size_t notice = output.rfind(kNoticeMark);
  const std::size_t end = notice == std::string::npos ? 0 : std::min(output.find('\n', notice), output.size());
  output_of_past_runs_ += end;
  restarts_ = job.restarts;
  const std::string state =
      std::exchange(preempted_, false) ? "PREEMPTED" : job_from_output(output.substr(0, end)).state;
  return {{.phase = Phase::kRequeued, .verdict = verdict_on_requeue(job, state)}, status};
}

}  // namespace trimtab::slurm
