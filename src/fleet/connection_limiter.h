#pragma once
#include <cstddef>
#include <list>
#include <map>

#include "os/event_loop.h"

namespace trimtab::fleet {

// Bounds the connections of one executor. When more hosts want one than that, they take turns.
class ConnectionLimiter {
 public:
  class Taker {
   public:
    virtual ~Taker() = default;
    virtual void begin_turn() = 0;
    // Gives up the connection, and returns true, unless it is in the middle of something.
    virtual bool yield_turn() = 0;
    // Whether its turn runs an agent on this machine. Few do so at once, since a login node allows few processes.
    [[nodiscard]] virtual bool runs_agent_here() const { return false; }
  };

  // A `most` of 0 is no bound.
  ConnectionLimiter(os::EventLoop& loop, std::size_t most) : most_(most), timer_(loop) {}

  // `begin_turn` follows, from the loop. Asking again is harmless, and with `urgent` moves it to the front.
  void ask(Taker& taker, bool urgent);
  // It has no connection and wants none. This must precede its destruction.
  void withdraw(Taker& taker);

 private:
  std::list<Taker*>::iterator next_in_line();
  void rotate();

  std::size_t most_;
  std::list<Taker*> waiting_;
  std::map<Taker*, std::list<Taker*>::iterator> places_;
  std::map<Taker*, os::Millis> began_;
  os::Timer timer_;
};

}  // namespace trimtab::fleet
