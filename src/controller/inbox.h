#pragma once
// How a command reaches a running controller: through files in the state folder, which works from any host that
// sees the folder and needs no open port. A request is carried out at most once.
#include <functional>
#include <optional>
#include <string>

#include "core/value.h"
#include "os/event_loop.h"
#include "os/waiting.h"
#include "os/watch.h"
#include "store/state_folder.h"

namespace trimtab {

// The controller's side: watches the folder, and answers each request on the event loop.
class Inbox {
 public:
  // Returns the reply. An InputError that the handler throws is thrown again in the sender.
  using Handler = std::function<Value(const Value& request)>;

  // This process must hold the state folder.
  Inbox(os::EventLoop& loop, const std::string& state_dir, Handler handler);
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox();

 private:
  void serve();
  Value reply_to(const std::string& request);

  os::EventLoop* loop_;
  std::string folder_;
  std::string token_;
  Handler handler_;
  os::FileWatch watch_;
  os::Timer poll_timer_;
};

// The sender's side: returns the controller's reply, or nullopt if the controller ended without seeing the request.
// If the controller is suspended, this withdraws the request and throws InputError.
std::optional<Value> send_request(const std::string& state_dir, const Holder& controller, const Value& request);

// Tells the user why the holder has not answered, once the wait has grown long. Call it on each round of the wait.
void explain_wait(os::WaitNotice& notice, const std::string& state_dir, const Holder& holder);

// Returns once this holder has let go of the state folder.
void await_departure(const std::string& state_dir, const Holder& holder);

}  // namespace trimtab
