#include "agent/server.h"

#include "core/error.h"

namespace trimtab::agent {
namespace {

// Each trial has one slow copy or sync under way at most, and they wait on the disk, not on a core.
constexpr std::size_t kWorkerThreads = 32;

}  // namespace

Server::Server(os::EventLoop& loop, const std::string& experiment_id)
    : loop_(&loop),
      experiment_id_(experiment_id),
      workers_(std::make_unique<os::WorkerPool>(loop, kWorkerThreads)),
      supervisor_(loop, *workers_, experiment_id, [this] { stop_if_done(); }),
      monitor_(loop, *workers_, [this](Millis since) { return supervisor_.gpus_in_use(since); }) {}

void Server::add_connection(std::unique_ptr<os::Channel> channel) {
  os::Channel& added = *channel;
  added.set_handlers({.on_line = [this, &added](std::string_view line) { on_line(added, line); },
                      .on_drained_output = [this] { supervisor_.send_records(); },
                      .on_closed = [this, &added](const std::string&) { close(added); }});
  connections_.emplace(&added, std::move(channel));
}

void Server::on_line(os::Channel& from, std::string_view line) {
  wire::ToAgent message;
  try {
    message = wire::decode_to_agent(line);
  } catch (const FormatError& error) {
    refuse(from, std::string("the agent cannot read what it was sent: ") + error.what());
    return;
  }
  if (const auto* dismissal = std::get_if<wire::Dismiss>(&message)) {
    dismiss("it was interrupted", dismissal->at_once);
  } else if (dismissed_) {
    return;  // the controller connects again when this agent is gone, and repeats itself
  } else if (const auto* hello = std::get_if<wire::Hello>(&message)) {
    on_hello(from, *hello);
  } else if (&from != controller_) {
    refuse(from, "the agent takes commands only after a hello");
  } else if (welcomed_) {
    supervisor_.execute(std::get<AgentCommand>(message));
  } else {
    early_commands_.push_back(std::get<AgentCommand>(std::move(message)));
  }
}

void Server::on_hello(os::Channel& from, const wire::Hello& hello) {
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
    supervisor_.attach(from, hello.env);
    monitor_.start(hello, [this](const HostFacts& facts) { on_host(facts); });
  }
}

void Server::on_host(const HostFacts& facts) {
  if (std::exchange(welcomed_, true)) {
    controller_->send(wire::encode(facts));
    return;
  }
  controller_->send(wire::encode(Welcome{.host = facts, .home = os::current_directory(), .held = supervisor_.held()}));
  for (const AgentCommand& command : std::exchange(early_commands_, {})) {
    if (!dismissed_) supervisor_.execute(command);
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

void Server::stop_if_done() {
  if (!supervisor_.idle() || (!dismissed_ && !connections_.empty())) return;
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
