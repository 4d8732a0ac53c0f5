#include "fleet/connection_limiter.h"

#include <algorithm>
#include <vector>

namespace trimtab::fleet {
namespace {

// Long enough to be worth the connection's cost.
constexpr os::Millis kShortestTurn = 2000;
constexpr os::Millis kLookAgain = 250;
constexpr std::ptrdiff_t kMostAgentsHere = 3;

}  // namespace

void ConnectionLimiter::ask(Taker& taker, bool urgent) {
  if (began_.contains(&taker)) return;
  auto place = places_.find(&taker);
  if (place == places_.end()) place = places_.emplace(&taker, waiting_.insert(waiting_.end(), &taker)).first;
  if (urgent) waiting_.splice(waiting_.begin(), waiting_, place->second);
  if (!timer_.pending() || most_ == 0 || began_.size() < most_) timer_.start(0, [this] { rotate(); });
}

void ConnectionLimiter::withdraw(Taker& taker) {
  if (const auto place = places_.extract(&taker)) waiting_.erase(place.mapped());
  if (began_.erase(&taker) > 0 && !waiting_.empty()) timer_.start(0, [this] { rotate(); });
}

std::list<ConnectionLimiter::Taker*>::iterator ConnectionLimiter::next_in_line() {
  if (waiting_.empty() || !waiting_.front()->runs_agent_here()) return waiting_.begin();
  const auto agents = std::ranges::count_if(began_, [](const auto& turn) { return turn.first->runs_agent_here(); });
  return agents < kMostAgentsHere ? waiting_.begin() : std::ranges::find(waiting_, false, &Taker::runs_agent_here);
}

void ConnectionLimiter::rotate() {
  std::vector<std::pair<os::Millis, Taker*>> oldest_first;
  if (most_ != 0 && began_.size() + waiting_.size() > most_) {
    for (const auto& [taker, began] : began_) oldest_first.emplace_back(began, taker);
    std::ranges::sort(oldest_first);
  }
  std::vector<Taker*> yielded;
  for (const auto& [began, taker] : oldest_first) {
    if (began_.size() + waiting_.size() <= most_ || os::monotonic_ms() - began < kShortestTurn) break;
    if (!taker->yield_turn()) continue;
    began_.erase(taker);
    yielded.push_back(taker);
  }
  while (most_ == 0 || began_.size() < most_) {
    const auto place = next_in_line();
    if (place == waiting_.end()) break;
    Taker* next = *place;
    waiting_.erase(place);
    places_.erase(next);
    began_[next] = os::monotonic_ms();
    next->begin_turn();
  }
  for (Taker* taker : yielded) ask(*taker, false);
  if (!waiting_.empty()) timer_.start(kLookAgain, [this] { rotate(); });
}

}  // namespace trimtab::fleet
