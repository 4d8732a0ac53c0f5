#pragma once
// Connections between hosts that share a folder and nothing else. Each side gets a socket, whose bytes the event loop
// copies to and from files, so nothing may block on that socket. Neither side can tell that the other was killed.
#include <functional>
#include <memory>
#include <string>

#include "os/channel.h"
#include "os/event_loop.h"
#include "os/file.h"

namespace trimtab::os {

class MailboxPump;

// The answering side of a mailbox. A folder, which is made if need be, has one listener at a time.
class MailboxListener {
 public:
  // Each connection arrives as a channel without handlers. It ends when the caller closes it or a new call is made.
  MailboxListener(EventLoop& loop, std::string folder, std::function<void(std::unique_ptr<Channel>)> on_connection);
  MailboxListener(const MailboxListener&) = delete;
  MailboxListener& operator=(const MailboxListener&) = delete;
  // Passes on what the channel has flushed, and ends the connection.
  ~MailboxListener();

 private:
  void poll_for_call(Millis pause);

  EventLoop* loop_;
  std::string folder_;
  std::function<void(std::unique_ptr<Channel>)> on_connection_;
  std::string last_call_;
  std::unique_ptr<MailboxPump> pump_;
  Timer poll_timer_;
};

// The calling side of a mailbox. It may be made, and written to, before a listener exists. It replaces any earlier
// call.
class MailboxCall {
 public:
  // Makes the folder if need be. Throws Error when it cannot write there.
  MailboxCall(EventLoop& loop, const std::string& folder);
  MailboxCall(const MailboxCall&) = delete;
  MailboxCall& operator=(const MailboxCall&) = delete;
  // Passes on what was written to the socket, and ends the connection.
  ~MailboxCall();

  // The socket closes when the listener that answered has hung up or been replaced, or when the folder is gone.
  File take_socket() { return std::move(socket_); }

 private:
  File socket_;
  std::unique_ptr<MailboxPump> pump_;
};

}  // namespace trimtab::os
