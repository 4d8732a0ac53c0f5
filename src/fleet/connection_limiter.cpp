#include "fleet/connection_limiter.h"

#include <algorithm>
#include <vector>

namespace trimtab::fleet {
namespace {

// A turn lasts long enough to be worth the connection's cost.
constexpr os::Millis kShortestTurn = 2000;
constexpr os::Millis kRetryDelay = 250;
constexpr std::ptrdiff_t kMostAgentsHere = 3;

}  // namespace

void ConnectionLimiter::ask(Client& client, bool urgent) {
  if (began_.contains(&client)) return;
  auto place = places_.find(&client);
  if (place == places_.end()) place = places_.emplace(&client, waiting_.insert(waiting_.end(), &client)).first;
  if (urgent) waiting_.splice(waiting_.begin(), waiting_, place->second);
  if (!timer_.pending() || most_ == 0 || began_.size() < most_) timer_.start(0, [this] { rotate(); });
}

void ConnectionLimiter::withdraw(Client& client) {
  if (const auto place = places_.extract(&client)) waiting_.erase(place.mapped());
  if (began_.erase(&client) > 0 && !waiting_.empty()) timer_.start(0, [this] { rotate(); });
}

std::list<ConnectionLimiter::Client*>::iterator ConnectionLimiter::next_in_line() {
  if (waiting_.empty() || !waiting_.front()->runs_agent_here()) return waiting_.begin();
  const auto agents = std::ranges::count_if(began_, [](const auto& turn) { return turn.first->runs_agent_here(); });
  return agents < kMostAgentsHere ? waiting_.begin() : std::ranges::find(waiting_, false, &Client::runs_agent_here);
}

void ConnectionLimiter::rotate() {
  std::vector<std::pair<os::Millis, Client*>> oldest_first;
  if (most_ != 0 && began_.size() + waiting_.size() > most_) {
    for (const auto& [client, began] : began_) oldest_first.emplace_back(began, client);
    std::ranges::sort(oldest_first);
  }
  std::vector<Client*> yielded;
  for (const auto& [began, client] : oldest_first) {
    if (began_.size() + waiting_.size() <= most_ || os::monotonic_ms() - began < kShortestTurn) break;
    if (!client->yield_turn()) continue;
    began_.erase(client);
    yielded.push_back(client);
  }
  while (most_ == 0 || began_.size() < most_) {
    const auto place = next_in_line();
    if (place == waiting_.end()) break;
    Client* next = *place;
    waiting_.erase(place);
    places_.erase(next);
    began_[next] = os::monotonic_ms();
    next->begin_turn();
  }
  for (Client* client : yielded) ask(*client, false);
  if (!waiting_.empty()) timer_.start(kRetryDelay, [this] { rotate(); });
}

}  // namespace trimtab::fleet
