#pragma once
#include <cstddef>
#include <list>
#include <map>

#include "os/event_loop.h"

namespace trimtab::fleet {

// Bounds the connections of one executor. When more hosts want one than that, they take turns.
class ConnectionLimiter {
 public:
  // A host that wants a connection.
  class Client {
   public:
    virtual ~Client() = default;
    // The host may connect now.
    virtual void begin_turn() = 0;
    // Closes the connection and returns true, unless the host is in the middle of something.
    virtual bool yield_turn() = 0;
    // Whether the host's turn runs an agent on this machine. Few do so at once, since a login node allows few
    // processes.
    [[nodiscard]] virtual bool runs_agent_here() const { return false; }
  };

  // A `most` of 0 is no bound.
  ConnectionLimiter(os::EventLoop& loop, std::size_t most) : most_(most), timer_(loop) {}

  // Queues the client, whose `begin_turn` is then called from the loop. Asking again is harmless, and with `urgent`
  // moves the client to the front.
  void ask(Client& client, bool urgent);
  // The client has no connection and wants none. This must precede the client's destruction.
  void withdraw(Client& client);

 private:
  std::list<Client*>::iterator next_in_line();
  void rotate();

  std::size_t most_;
  std::list<Client*> waiting_;
  std::map<Client*, std::list<Client*>::iterator> places_;  // in `waiting_`
  std::map<Client*, os::Millis> began_;                     // for each client that has a turn
  os::Timer timer_;
};

}  // namespace trimtab::fleet
