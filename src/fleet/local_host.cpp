#include "fleet/local_host.h"

#include <stdexcept>

namespace trimtab::fleet {

LocalHost::LocalHost(const FleetContext& site, Component executor)
    : site_(&site), executor_(std::move(executor)), retry_(*site.loop) {
  connect();
}

void LocalHost::connect() {
  const auto tell = [this](HostNews news) { site_->tell(kThisMachine, std::move(news)); };
  const Configuration& configuration = site_->configuration();
  link_ = connect_agent(*site_->loop,
                        {site_->state_dir, configuration.experiment_id, executor_,
                         configuration.spec.resources.gpus > 0, site_->known_for(kThisMachine)},
                        {.on_welcome =
                             [this, tell](Welcome welcome) {
                               failures_ = 0;
                               welcomed_ = true;
                               tell(std::move(welcome));
                             },
                         .on_host = tell,
                         .on_records =
                             [tell](std::vector<AttemptRecord> records) {
                               for (AttemptRecord& record : records) tell(std::move(record));
                             },
                         .on_closed = [this](const std::string& reason) { on_closed(reason); }});
}

void LocalHost::on_closed(const std::string& reason) {
  constexpr int kMostFailures = 20;
  if (++failures_ > kMostFailures) throw std::runtime_error("the agent does not stay up: " + reason);
  reconnect();
}

void LocalHost::reconnect() {
  link_.reset();
  welcomed_ = false;
  site_->tell(kThisMachine, Parted{});
  retry_.start(0, [this] { connect(); });
}

void LocalHost::send(AgentCommand command) {
  if (!welcomed_) return;
  auto* start = std::get_if<StartAttempt>(&command);
  auto failure = start != nullptr
                     ? complete_launch(*start, site_->configuration(), site_->folders, site_->state_dir, nullptr)
                     : std::nullopt;
  if (!failure) return link_->send(command);
  site_->loop->post([site = site_, record = std::move(*failure)] { site->tell(kThisMachine, record); });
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
