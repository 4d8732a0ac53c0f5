#include "agent/reporting/sdk_clients.h"

namespace trimtab::agent {
namespace {

constexpr std::string_view kStopNow = "stop";
constexpr std::string_view kHold = "hold";

}  // namespace

void SdkClients::add(std::unique_ptr<os::Channel> channel) {
  const auto client = clients_.insert(clients_.end(), {.channel = std::move(channel)});
  client->channel->set_handlers({.on_line =
                                     [this, client](std::string_view line) {
                                       if (line != "wait" || (!notice_.empty() && notice_ != kHold)) return;
                                       client->waiting = true;
                                       on_wait_();
                                     },
                                 .on_closed = [this, client](const std::string&) { clients_.erase(client); }});
  if (!notice_.empty()) client->channel->send(notice_);
}

void SdkClients::release_waiting() {
  for (Client& client : clients_) {
    if (std::exchange(client.waiting, false)) client.channel->send("go");
  }
}

void SdkClients::announce(const StopAttempt& stop) {
  if (notice_ == kStopNow) return;
  notice_ = stop.when == StopAttempt::When::kNow ? kStopNow : kHold;
  if (stop.when == StopAttempt::When::kAtStep) notice_ = "last " + std::to_string(stop.step);
  for (Client& client : clients_) {
    client.waiting = false;
    client.channel->send(notice_);
    client.channel->flush();
  }
}

}  // namespace trimtab::agent
