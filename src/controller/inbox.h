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

class Inbox {
 public:
  // Returns the reply. An InputError that it throws is thrown again in the sender.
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
  os::Timer look_again_;
};

// The controller's reply, or nullopt if it ended without having seen the request. Throws InputError, with the request
// withdrawn, if the controller is suspended.
std::optional<Value> send_request(const std::string& state_dir, const Holder& controller, const Value& request);

// To be called again and again while waiting for the holder. Says why once that has taken long.
void explain_wait(os::WaitNotice& notice, const std::string& state_dir, const Holder& holder);

// Returns once this holder has let go of the state folder.
void await_departure(const std::string& state_dir, const Holder& holder);

}  // namespace trimtab
