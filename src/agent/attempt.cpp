#include "agent/attempt.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "agent/process/leftovers.h"
#include "agent/process/rendezvous.h"
#include "agent/protocol/home.h"
#include "core/layout.h"
#include "os/capacity.h"
#include "os/process.h"
#include "project/working_folder.h"

namespace trimtab::agent {
namespace {

using Cause = Exit::Cause;

constexpr std::size_t kStderrTailBytes = 4096;
// A trial shorter than this costs the controller one wake-up, not two.
constexpr Millis kSpawnRecordDelay = 5;
constexpr Millis kTimeToSeeNotice = 1000;
// A controller that is suspended, say by Ctrl-Z, is connected but out of reach.
constexpr Millis kLongestWaitForVerdict = 60'000;

Exit exit_from_status(int status) {
  if (!WIFSIGNALED(status)) return {.cause = Cause::kExited, .code = WEXITSTATUS(status)};
  const int signal = WTERMSIG(status);
  const char* hint = signal == SIGKILL ? ", which is also how the system ends a process when memory runs out" : "";
  return {.cause = Cause::kSignaled, .code = signal, .detail = "it was killed by " + os::signal_name(signal) + hint};
}

Exit exit_after_flood(const std::string& why) { return {.cause = Cause::kSignaled, .code = SIGKILL, .detail = why}; }

std::int64_t memory_kills_so_far() {
  static const os::MemoryKills kKills;
  return kKills.count();
}

// In a job or a pod the kernel may kill the trial alone, and then the platform says nothing. A shell passes the signal
// on as its exit code.
bool ran_out_of_memory(const Exit& exit, std::int64_t earlier_kills) {
  return exit.code == (exit.cause == Cause::kSignaled ? SIGKILL : 128 + SIGKILL) &&
         memory_kills_so_far() > earlier_kills;
}

Exit not_started(const std::exception& error) {
  const auto* system_error = dynamic_cast<const os::Error*>(&error);
  const bool full = system_error != nullptr && system_error->disk_full();
  constexpr std::array kHostErrors = {EMFILE, ENFILE, EAGAIN, ENOMEM, EIO, ESTALE, EROFS};
  const bool is_host_error = system_error != nullptr && std::ranges::count(kHostErrors, system_error->code()) > 0;
  return {.cause = full            ? Cause::kDiskFull
                   : is_host_error ? Cause::kHostTrouble
                                   : Cause::kNotStarted,
          .detail = error.what()};
}

// For a working folder that cannot be made or entered. That is the host's fault, never that of the parameters.
Exit folder_failure(const std::exception& error, const std::string& prefix) {
  Exit exit = not_started(error);
  if (exit.cause == Cause::kNotStarted) exit.cause = Cause::kHostTrouble;
  exit.detail = prefix + exit.detail;
  return exit;
}

// Half of the descriptors stay free, since running trials take more as they go, and their results must be stored.
std::optional<Exit> lack_of_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const os::File lowest_free(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  if (lowest_free ? std::cmp_less(lowest_free.fd(), limit.rlim_cur / 2) : errno != EMFILE) return std::nullopt;
  return Exit{
      .cause = Cause::kHostTrouble,
      .detail = "the limit of " + std::to_string(limit.rlim_cur) + " open files (ulimit -n) leaves no room for it"};
}

// Whether a full disk explains the exit. A trial that failed may have failed for want of room, and a shell goes on
// after a report that it could not write.
bool is_due_to_full_disk(const Exit& exit) {
  constexpr std::size_t kBlock = 4096;
  constexpr std::size_t kLittle = std::size_t{256} << 10;
  if (exit.cause == Cause::kSignaled || (exit.cause == Cause::kExited && exit.code != 0))
    return !home::has_room_for(kLittle);
  return exit.cause == Cause::kExited && std::cmp_less(os::free_bytes(home::kHere), kLittle) &&
         !home::has_room_for(kBlock);
}

}  // namespace

Attempt::Attempt(const Services& services, Spool spool)
    : services_(&services),
      spool_(std::move(spool)),
      collector_(*services.loop, *services.workers, spool_, [this] { advance(); }),
      sdk_([this] { read_metrics(); }),
      spawn_timer_(*services.loop),
      time_limit_(*services.loop),
      exit_timer_(*services.loop),
      verdict_timer_(*services.loop) {}

// ---- Starting

void Attempt::start(const Launch& launch) {
  collector_.set_decisive_metrics(launch.decisive_metrics);
  if (!spool_.failure().empty()) {
    collect({.cause = Cause::kDiskFull});
  } else if (const auto lack = lack_of_descriptors()) {
    collect(*lack);
  } else if (launch.restore.empty()) {
    spawn(launch);
  } else {
    restore(launch);
  }
}

void Attempt::restore(const Launch& launch) {
  const std::string stored = layout::checkpoint_dir(home::kHere, launch.restore);
  if (!is_checkpoint_id(launch.restore) || !os::exists(stored)) {
    // A link to a disk that is not mounted may lead to all of them again.
    const std::string folder = layout::checkpoints_dir(home::kHere);
    const bool is_out_of_reach = os::link_info(folder) && !os::exists(folder);
    collect({.cause = is_out_of_reach ? Cause::kHostTrouble : Cause::kNoCheckpoint,
             .detail = "the checkpoint that it continues from is missing: " + os::absolute_path(stored)});
    return;
  }
  services_->workers->run([id = launch.restore, key = spool_.key()] { restore_checkpoint(id, key); },
                          [this, launch](const std::optional<os::Error>& failure) {
                            if (imposed_exit_) {
                              collect(*imposed_exit_);
                            } else if (failure) {
                              collect(not_started(*failure));
                            } else {
                              spawn(launch);
                            }
                          });
}

void Attempt::spawn(Launch launch) {
  earlier_memory_kills_ = memory_kills_so_far();
  if (!launch.folder.snapshot.empty() || os::is_directory(launch.folder.project)) project_ = launch.folder.project;
  try {
    home_ = os::current_directory();
    log_.emplace(layout::log_file(home::kHere, spool_.key()), launch.log_bytes);
    patterns_.emplace(launch.metric_patterns, [this](Finding finding) { collector_.add(std::move(finding)); });
    TrialEnvironment environment = services_->environment;
    protocols_ = start_protocols(*services_->loop, spool_.key(), launch, [this] { read_metrics(); });
    for (const auto& protocol : protocols_) protocol->prepare(launch, environment.env);
    if (launch.in_gang && spool_.key().rank == 0) add_meeting_point(launch);
    keeper_ = &services_->keepers->run(prepare_trial(spool_.key(), launch, environment), *this);
  } catch (const std::runtime_error& error) {
    const auto* system_error = dynamic_cast<const os::Error*>(&error);
    collect(system_error != nullptr && system_error->code() == EACCES ? folder_failure(error, "") : not_started(error));
    return;
  }
  phase_ = Phase::kRunning;
  program_ = launch.argv.front();
  if (const auto limit = launch.time_limit) {
    time_limit_.start(*limit, [this, limit = *limit] {
      end({.cause = Cause::kTimedOut, .detail = "it ran past limits.trial_time (" + format_duration(limit) + ")"});
    });
  }
}

void Attempt::add_meeting_point(Launch& launch) {
  const std::string port = std::to_string(free_port());
  const auto given = std::find_if(launch.env.rbegin(), launch.env.rend(),
                                  [](const NamedText& variable) { return variable.name == "MASTER_ADDR"; });
  const std::string address = given != launch.env.rend() ? given->text : own_address();
  launch.env.insert(launch.env.end(), {{"MASTER_ADDR", address}, {"MASTER_PORT", port}});
  meeting_point_ = address + ":" + port;
}

void Attempt::recover() {
  if (spool_.has_exit()) {
    phase_ = Phase::kEnded;
  } else if (const auto status = parse_integer(os::try_read_file(home::outcome(spool_.key())).value_or(""))) {
    has_abandoned_folder_ = true;
    collect(exit_from_status(static_cast<int>(*status)));
  } else {
    // In a folder that jobs share, the trial's next attempt may be running by now, and stores the files itself.
    const auto work_dir = os::link_info(layout::work_dir(home::kHere));
    has_abandoned_folder_ = work_dir && work_dir->kind == os::FileInfo::Kind::kDirectory;
    collect({.cause = Cause::kLost, .detail = "its agent was killed, or its host went down, while it ran"});
  }
}

// ---- While the trial runs

void Attempt::forward_signal(int signal) const {
  if (phase_ == Phase::kRunning && pid_ > 0) kill(pid_, signal);
}

void Attempt::on_spawned(int pid) {
  pid_ = pid;
  unrecorded_pid_ = pid;
  spawn_timer_.start(kSpawnRecordDelay, [this] {
    record_spawn();
    advance();
  });
}

void Attempt::record_spawn() {
  if (keeper_ != nullptr) keeper_->catch_up();
  spawn_timer_.cancel();
  if (unrecorded_pid_ != 0) spool_.append(Spawned{std::exchange(unrecorded_pid_, 0), meeting_point_});
}

void Attempt::on_output(Stream stream, std::string_view text) {
  record_spawn();
  if (stream == Stream::kStderr) {
    stderr_tail_ += text.substr(text.size() - std::min(text.size(), kStderrTailBytes));
    stderr_tail_.erase(0, stderr_tail_.size() - std::min(stderr_tail_.size(), kStderrTailBytes));
  }
  try {
    for (const auto& protocol : protocols_) {
      if (stream == Stream::kStdout) protocol->on_stdout(text);
    }
    if (log_) log_->append(text);
  } catch (const os::Error& error) {
    log_.reset();
    if (error.disk_full()) log_failure_ = error.what();
    collector_.add({.remark = std::string("the log ends early: ") + error.what()});
  }
  if (patterns_ && !patterns_->empty() && phase_ == Phase::kRunning) collector_.read_metrics();
  if (patterns_) patterns_->feed(stream, text);
  advance();
}

void Attempt::on_used_files(FileUse use) {
  record_spawn();
  spool_.append(std::move(use));
  advance();
}

void Attempt::read_metrics() {
  if (phase_ != Phase::kRunning) return;
  record_spawn();
  collector_.read_metrics();
  advance();
}

void Attempt::add_sdk_client(std::unique_ptr<os::Channel> channel) {
  if (keeper_ != nullptr) sdk_.add(std::move(channel));
}

void Attempt::proceed(std::int64_t index) {
  followed_ = true;
  if (awaited_index_ && *awaited_index_ <= index) awaited_index_.reset();
  advance_verdict();
}

void Attempt::set_followed(bool followed) {
  followed_ = followed;
  advance_verdict();
}

void Attempt::advance() {
  spool_.flush();
  if (phase_ == Phase::kRunning) {
    if (!storage_failure().empty() && notice_ != Notice::kSettled) end({.cause = Cause::kDiskFull});
    if (!collector_.flood().empty()) end(exit_after_flood(collector_.flood()), 0);
    advance_verdict();
    advance_stop();
  } else if (phase_ == Phase::kCollecting && collector_.settled()) {
    store_files();
  }
  services_->on_progress(spool_.key());
}

void Attempt::advance_verdict() {
  if (const auto index = collector_.take_awaiting_report()) {
    awaited_index_ = index;
    verdict_timer_.start(kLongestWaitForVerdict, [this] { set_followed(false); });
    // The worker heeds the order to hold, and how soon its last step comes is up to the gang's other hosts.
    if (notice_ == Notice::kUndecided && keeper_ != nullptr) {
      notice_ = Notice::kAwaitingStep;
      keeper_->end(spool_.header().grace / 2, INT64_MAX);
    }
  }
  if (!followed_) awaited_index_.reset();
  if (awaited_index_) return;
  verdict_timer_.cancel();
  if (collector_.settled()) sdk_.release_waiting();
}

// ---- Ending

// A gang's worker may be yet to use the SDK, and the others may need it to get to their last step.
void Attempt::stop(const StopAttempt& order) {
  using When = StopAttempt::When;
  if (order.when == When::kWithSignal) return end({.cause = Cause::kStopped});
  const bool is_undecided = notice_ == Notice::kUndecided || notice_ == Notice::kAwaitingStep;
  if (imposed_exit_ && (!is_undecided || order.when != When::kAtStep)) return;
  if (phase_ != Phase::kRunning || (sdk_.empty() && order.when == When::kNow)) {
    end({.cause = Cause::kStopped});
    return;
  }
  imposed_exit_ = {.cause = Cause::kStopped};
  notice_ = order.when == When::kUndecided ? Notice::kUndecided : Notice::kGiven;
  const Millis longest = spool_.header().grace / 2;
  if (keeper_ != nullptr)
    keeper_->end(order.when == When::kAtStep ? longest : std::min(kTimeToSeeNotice, longest), INT64_MAX);
  sdk_.announce(order);
}

// A trial that has seen the notice is on its way out, and gets more time than one that may never look.
void Attempt::advance_stop() {
  if (notice_ != Notice::kGiven || !collector_.trial_heeds_stop()) return;
  notice_ = Notice::kSettled;
  keeper_->end(spool_.header().grace / 2, INT64_MAX);
}

void Attempt::end(Exit exit, Millis grace) {
  if (phase_ != Phase::kRestoring && phase_ != Phase::kRunning) return;
  if (!imposed_exit_) imposed_exit_ = std::move(exit);
  notice_ = Notice::kSettled;
  if (keeper_ != nullptr) keeper_->end(0, grace);
  sdk_.announce({});
}

void Attempt::on_ended(const KeeperEvent& outcome, const std::optional<os::Error>& failure) {
  if (outcome.holds_folder != 0 && outcome.stuck_pid == 0) keeper_with_folder_ = keeper_;
  has_abandoned_folder_ = outcome.holds_folder != 0 && outcome.stuck_pid != 0;
  keeper_ = nullptr;
  if (failure) return collect(folder_failure(*failure, "its working folder could not be made: "));
  if (outcome.chdir_error != 0 || outcome.exec_error != 0) {
    unrecorded_pid_ = 0;
    const os::Error error =
        outcome.chdir_error != 0
            ? os::Error("enter the working directory " + spool_.header().working_dir, outcome.chdir_error)
            : os::Error("run " + excerpt(program_), outcome.exec_error);
    Exit exit = outcome.chdir_error != 0 ? folder_failure(error, "") : not_started(error);
    exit.code = outcome.exec_error;
    collect(std::move(exit));
    return;
  }
  interrupted_ = outcome.interrupted != 0;
  if (outcome.stuck_pid != 0) {
    collector_.add({.remark = "its process " + std::to_string(outcome.stuck_pid) +
                              " outlasted SIGKILL; it is stuck in the kernel, or belongs to another user"});
  }
  Exit exit = exit_from_status(outcome.wait_status);
  if (ran_out_of_memory(exit, earlier_memory_kills_)) {
    exit = {.cause = Cause::kSignaled, .code = SIGKILL, .detail = "it ran out of memory (OOMKilled)"};
  }
  if (services_->exit_delay == 0 || imposed_exit_) {
    interrupted_ = interrupted_ || (services_->exit_delay > 0 && imposed_exit_->cause == Cause::kLost);
    return collect(exit);
  }
  sdk_.clear();
  exit_timer_.start(services_->exit_delay, [this, exit] {
    interrupted_ = imposed_exit_ && imposed_exit_->cause == Cause::kLost;
    collect(exit);
  });
}

void Attempt::on_keeper_lost() {
  has_abandoned_folder_ = true;
  if (std::exchange(keeper_with_folder_, nullptr) != nullptr) {
    if (phase_ == Phase::kStoring) store_files();
    return advance();
  }
  const std::string fork_mark = std::exchange(keeper_, nullptr)->fork_mark();
  phase_ = Phase::kKillingLeftovers;
  interrupted_ = true;
  services_->workers->run(
      [fork_mark, mark = attempt_mark(services_->environment.owner_mark, spool_.key()), grace = spool_.header().grace] {
        end_leftovers(fork_mark, grace);
        end_leftovers(mark, grace);
      },
      [this](const std::optional<os::Error>&) {
        collect({.cause = Cause::kLost, .detail = "the process that supervised it was killed"});
      });
}

void Attempt::collect(Exit exit) {
  phase_ = Phase::kCollecting;
  own_exit_ = std::move(exit);
  time_limit_.cancel();
  sdk_.clear();
  record_spawn();
  if (patterns_) patterns_->finish();
  try {
    for (const auto& protocol : std::exchange(protocols_, {})) protocol->finish();
    if (own_exit_.cause == Cause::kExited && own_exit_.code == 0 && !interrupted_)
      report_protocol_leftovers(spool_.key());
  } catch (const os::Error& error) {
    log_failure_ = error.what();
  }
  collector_.read_last_metrics();
  advance();
}

void Attempt::store_files() {
  phase_ = Phase::kStoring;
  if (keeper_with_folder_ != nullptr) return keeper_with_folder_->store_files();
  if (!has_abandoned_folder_) return finish();
  const auto has_files = std::make_shared<bool>();
  services_->workers->run(
      [has_files, trial = spool_.key().trial] {
        *has_files = project::rescue_written_files(os::current_directory(), trial);
      },
      [this, has_files](const std::optional<os::Error>& failure) { on_stored_files(*has_files, failure); });
}

void Attempt::on_stored_files(bool has_files, const std::optional<os::Error>& failure) {
  keeper_with_folder_ = nullptr;
  left_files_ = has_files || failure;
  if (failure && failure->disk_full()) log_failure_ = failure->what();
  if (failure)
    collector_.add({.remark = std::string("not all that it wrote is in its folder yet: ") + failure->what()});
  finish();
  advance();
}

void Attempt::finish() {
  Exit exit = final_exit();
  exit.left_files = left_files_;
  if (exit.cause == Cause::kExited && exit.code == 0 && has_unreported_checkpoint(spool_.key())) {
    collector_.add({.remark = "its last checkpoint was not kept, since no report followed it; save, and then report"});
  }
  spool_.append(std::move(exit));
  spool_.flush();
  phase_ = Phase::kEnded;
  log_.reset();
  discard(home::work(spool_.key()), *services_->workers);
}

std::string Attempt::storage_failure() const {
  if (!spool_.failure().empty()) return spool_.failure();
  return collector_.failure().empty() ? log_failure_ : collector_.failure();
}

// A trial has the paths of its folders from its start, and fails through no fault of its own when they lead nowhere.
std::optional<Exit> Attempt::exit_for_missing_folder(const Exit& exit) const {
  const bool has_failed = exit.cause == Cause::kNotStarted || exit.cause == Cause::kDiskFull ||
                          (exit.cause == Cause::kExited && exit.code != 0);
  const bool names_home =
      exit.cause == Cause::kExited && !home_.empty() && stderr_tail_.find(home_) != std::string::npos;
  if (!has_failed && !names_home) return std::nullopt;
  if (!os::is_directory(home::kMetrics))
    return Exit{.cause = Cause::kHostTrouble, .detail = "the folder 'agent' was deleted while it was in use"};
  if (!home_.empty() && !os::exists(home_ + "/" + home::spool(spool_.key())) && os::exists(home::spool(spool_.key())))
    return Exit{.cause = Cause::kLost, .detail = home_ + " was moved while it ran"};
  if (has_failed && !project_.empty() && !os::is_directory(project_))
    return Exit{.cause = Cause::kHostTrouble, .detail = "the project's folder " + project_ + " was moved or deleted"};
  return std::nullopt;
}

Exit Attempt::final_exit() const {
  Exit exit = own_exit_;
  if (imposed_exit_ && (interrupted_ || collector_.trial_heeds_stop())) exit = *imposed_exit_;
  if (!collector_.flood().empty()) {
    exit = exit_after_flood(collector_.flood());
  } else if (const std::string failure = storage_failure(); !failure.empty()) {
    exit = {.cause = Cause::kDiskFull, .detail = failure};
  } else if (is_due_to_full_disk(exit)) {
    exit = {
        .cause = Cause::kDiskFull, .code = exit.code, .detail = "the disk is full, so what it wrote may be incomplete"};
  }
  exit = exit_for_missing_folder(exit).value_or(exit);
  exit.stderr_tail = stderr_tail_;
  exit.params_read = collector_.params_read();
  return exit;
}

}  // namespace trimtab::agent
