#include "fleet/local_host.h"

#include <stdexcept>

namespace trimtab::fleet {

LocalHost::LocalHost(const FleetContext& context, Component executor)
    : context_(&context), executor_(std::move(executor)), retry_(*context.loop) {
  connect();
}

void LocalHost::connect() {
  const auto notify = [this](HostUpdate news) { context_->notify(kThisMachine, std::move(news)); };
  const Configuration& configuration = context_->configuration();
  const LocalAgentOptions options{context_->state_dir, configuration.experiment_id, executor_,
                                  configuration.spec.resources.gpus > 0, context_->known_for(kThisMachine)};
  AgentHandlers handlers{.on_host = notify, .on_closed = [this](const std::string& reason) { on_closed(reason); }};
  handlers.on_welcome = [this, notify](Welcome welcome) {
    failures_ = 0;
    welcomed_ = true;
    notify(std::move(welcome));
  };
  handlers.on_records = [notify](std::vector<AttemptRecord> records) {
    for (AttemptRecord& record : records) notify(std::move(record));
  };
  link_ = connect_agent(*context_->loop, options, std::move(handlers));
}

void LocalHost::on_closed(const std::string& reason) {
  constexpr int kMostFailures = 20;
  if (++failures_ > kMostFailures) throw std::runtime_error("the agent does not stay up: " + reason);
  reconnect();
}

void LocalHost::reconnect() {
  link_.reset();
  welcomed_ = false;
  context_->notify(kThisMachine, HostDisconnected{});
  retry_.start(0, [this] { connect(); });
}

void LocalHost::send(AgentCommand command) {
  if (!welcomed_) return;
  auto* start = std::get_if<StartAttempt>(&command);
  auto failure = start != nullptr ? context_->complete_launch(*start, context_->state_dir, false) : std::nullopt;
  if (!failure) return link_->send(command);
  context_->loop->post([context = context_, record = std::move(*failure)] { context->notify(kThisMachine, record); });
}

void LocalHost::flush() {
  if (link_) link_->flush();
}

void LocalHost::dismiss() {
  retry_.cancel();
  if (link_) link_->dismiss();
  link_.reset();
}

}  // namespace trimtab::fleet
