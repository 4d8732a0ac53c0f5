#include "agent/server.h"

#include <algorithm>

#include "agent/protocol/home.h"
#include "core/error.h"
#include "core/layout.h"
#include "os/process.h"
#include "store/unknown_attempts.h"

namespace trimtab::agent {
namespace {

// Each trial has one slow copy or sync under way at most, and they wait on the disk, not on a core.
constexpr std::size_t kWorkerThreads = 32;
// A batch system signals a job's processes one by one, so a trial may save and exit before its agent knows why.
constexpr Millis kTimeForSignalToArrive = 100;
// A controller learns that a job has started only when it next asks the platform, however short `linger` is.
constexpr Millis kTimeForFirstConnection = 60'000;

std::vector<std::string> over_own_environment(std::vector<std::string> variables) {
  for (std::string& own : os::environment()) {
    if (!find_variable(variables, own.substr(0, own.find('=')))) variables.push_back(std::move(own));
  }
  return variables;
}

}  // namespace

Server::Server(os::EventLoop& loop, const std::string& experiment_id, std::optional<JobOptions> job)
    : loop_(&loop),
      experiment_id_(experiment_id),
      job_(job),
      workers_(std::make_unique<os::WorkerPool>(loop, kWorkerThreads)),
      supervisor_(loop, *workers_, experiment_id, [this] { stop_if_done(); }),
      monitor_(loop, *workers_, [this](Millis since) { return supervisor_.gpus_in_use(since); }),
      silence_timer_(loop),
      linger_timer_(loop),
      release_timer_(loop) {
  if (!job) return;
  if (job->shared_folder) supervisor_.delay_exits(kTimeForSignalToArrive);
  stop_if_done();
}

void Server::add_connection(std::unique_ptr<os::Channel> channel) {
  os::Channel& added = *channel;
  added.set_handlers({.on_line = [this, &added](std::string_view line) { on_line(added, line); },
                      .on_drained_output = [this] { supervisor_.send_records(); },
                      .on_closed = [this, &added](const std::string&) { close(added); }});
  connections_.emplace(&added, std::move(channel));
  was_reached_ = true;
  linger_timer_.cancel();
}

void Server::on_line(os::Channel& from, std::string_view line) {
  wire::ToAgent message;
  try {
    message = wire::decode_to_agent(line);
  } catch (const FormatError& error) {
    refuse(from, std::string("the agent cannot read what it was sent: ") + error.what());
    return;
  }
  has_received_ = has_received_ || &from == controller_;
  if (const auto* dismissal = std::get_if<wire::Dismiss>(&message)) {
    vacate_ = vacate_ || dismissal->vacate;
    dismiss("it was interrupted", dismissal->at_once);
  } else if (std::holds_alternative<wire::Ping>(message)) {
    from.send(wire::encode(wire::Pong{.time = os::now_ms(), .leaving = leaving_}));
  } else if (dismissed_) {
    return;  // the controller connects again when this agent is gone, and repeats itself
  } else if (const auto* hello = std::get_if<wire::Hello>(&message)) {
    on_hello(from, *hello);
  } else if (&from != controller_) {
    refuse(from, "the agent takes commands only after a hello");
  } else if (welcomed_) {
    execute(std::get<AgentCommand>(message));
  } else {
    early_commands_.push_back(std::get<AgentCommand>(std::move(message)));
  }
}

void Server::execute(const AgentCommand& command) {
  supervisor_.execute(command);
  if (leaving_) loop_->post([this] { stop_if_done(); });
}

// A network that drops packets, or a controller that is killed behind a shared folder, closes no connection.
void Server::watch_for_silence() {
  silence_timer_.start(silence_limit_,
                       [this] { std::exchange(has_received_, false) ? watch_for_silence() : close(*controller_); });
}

void Server::on_hello(os::Channel& from, wire::Hello hello) {
  const std::string agent = "the agent that still runs trials in " + os::current_directory();
  const std::string way_out = "; wait until they end, or end them with 'trimtab stop'";
  if (hello.version != wire::kVersion) {
    refuse(from, agent + " speaks protocol " + std::to_string(wire::kVersion) + ", not " +
                     std::to_string(hello.version) + way_out);
  } else if (hello.experiment_id != experiment_id_) {
    refuse(from,
           agent + " serves the experiment '" + experiment_id_ + "', not '" + hello.experiment_id + "'" + way_out);
  } else if (&from != controller_) {
    if (controller_ != nullptr) close(*controller_);
    controller_ = &from;
    silence_limit_ = hello.patience;
    if (silence_limit_ > 0) watch_for_silence();
    if (hello.own_env) hello.env = over_own_environment(std::move(hello.env));
    supervisor_.attach(from, hello.env);
    prepare_welcome(std::move(hello), false);
  }
}

void Server::prepare_welcome(wire::Hello hello, bool has_ended_some) {
  constexpr Millis kRetryDelay = 10;
  if (hello.known) {
    if (supervisor_.release_unknown(*hello.known))
      return release_timer_.start(kRetryDelay, [this, hello] { prepare_welcome(hello, true); });
    // In the state folder the controller has done this already, and the jobs of this run may be writing there.
    const bool uses_state_folder = job_ && job_->shared_folder;
    if (!uses_state_folder && (hello.own_env || has_ended_some)) set_unknown_attempts_aside(home::kHere, *hello.known);
  }
  monitor_.start(hello, [this](const HostFacts& facts) { on_host(facts); });
}

void Server::on_host(const HostFacts& facts) {
  supervisor_.set_gpu_vendor(monitor_.gpu_vendor());
  if (std::exchange(welcomed_, true)) {
    controller_->send(wire::encode(facts));
    return;
  }
  Welcome welcome{.host = facts, .home = os::current_directory(), .held = supervisor_.held()};
  const std::string checkpoints = layout::checkpoints_dir(home::kHere);
  if (os::link_info(checkpoints).value_or(os::FileInfo{}).kind == os::FileInfo::Kind::kDirectory) {
    welcome.checkpoints = os::list_directory(checkpoints);
  }
  controller_->send(wire::encode(std::move(welcome)));
  for (const AgentCommand& command : std::exchange(early_commands_, {})) {
    if (!dismissed_) execute(command);
  }
}

void Server::refuse(os::Channel& channel, const std::string& reason) {
  channel.send(wire::encode(wire::Refusal{.reason = reason}));
  close(channel);
}

void Server::close(const os::Channel& channel) {
  if (&channel == controller_) {
    controller_ = nullptr;
    welcomed_ = false;
    early_commands_.clear();
    silence_timer_.cancel();
    release_timer_.cancel();
    monitor_.stop();
    supervisor_.detach();
  }
  connections_.erase(&channel);
  stop_if_done();
}

void Server::dismiss(const std::string& reason, bool at_once) {
  dismissed_ = true;
  supervisor_.end_all(reason, at_once);
  stop_if_done();
}

void Server::leave(const std::string& reason) {
  leaving_ = true;
  if (!job_ || job_->shared_folder) return dismiss(reason, false);
  supervisor_.end_all(reason, false);
  stop_if_done();
}

void Server::stop_if_done() {
  if (!supervisor_.idle()) return;
  const bool is_collected = leaving_ && supervisor_.held().empty();
  if (!dismissed_ && !is_collected) {
    if (!connections_.empty()) return;
    if (job_) {
      const Millis wait = std::max({job_->linger, supervisor_.held().empty() ? 0 : job_->keep_results,
                                    was_reached_ ? 0 : kTimeForFirstConnection});
      return linger_timer_.start(wait, [this] { dismiss("", false); });
    }
  }
  dismissed_ = true;  // nothing may start in the rest of this round
  loop_->stop();
}

std::vector<std::unique_ptr<os::Channel>> Server::finish() {
  supervisor_.sync_spools();
  workers_.reset();
  std::vector<std::unique_ptr<os::Channel>> channels;
  channels.reserve(connections_.size());
  for (auto& [address, channel] : connections_) channels.push_back(std::move(channel));
  return channels;
}

}  // namespace trimtab::agent
