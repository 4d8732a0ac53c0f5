#include "agent/sdk_clients.h"

namespace trimtab::agent {

void SdkClients::add(std::unique_ptr<os::Channel> channel) {
  const auto client = clients_.insert(clients_.end(), {.channel = std::move(channel)});
  client->channel->set_handlers({.on_line =
                                     [this, client](std::string_view line) {
                                       if (line != "wait" || stopping_) return;
                                       client->waiting = true;
                                       on_wait_();
                                     },
                                 .on_closed = [this, client](const std::string&) { clients_.erase(client); }});
  if (stopping_) client->channel->send("stop");
}

void SdkClients::release_waiting() {
  for (Client& client : clients_) {
    if (std::exchange(client.waiting, false)) client.channel->send("go");
  }
}

void SdkClients::announce_stop() {
  if (std::exchange(stopping_, true)) return;
  for (Client& client : clients_) {
    client.waiting = false;
    client.channel->send("stop");
    client.channel->flush();
  }
}

}  // namespace trimtab::agent
