#pragma once
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "os/event_loop.h"
#include "os/file.h"

namespace trimtab::os {

// Lines of text in both directions, over a socket or two pipes. It never blocks, calls its handlers only from the
// loop, and may be destroyed from within any of them. A last line without its newline is dropped.
class Channel {
 public:
  // What a channel calls. Each may be null.
  struct Handlers {
    std::function<void(std::string_view line)> on_line;
    std::function<void()> on_drained_input;                    // after the lines of each read
    std::function<void()> on_drained_output;                   // when output that had to wait has all been written
    std::function<void(const std::string& reason)> on_closed;  // once, after the last line
  };

  Channel(EventLoop& loop, File socket, Handlers handlers);
  // The process must ignore SIGPIPE if `output` is a pipe.
  Channel(EventLoop& loop, File input, File output, Handlers handlers);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  // Writes what the peer can take at once, and closes.
  ~Channel();

  void set_handlers(Handlers handlers);

  // Queues a line, given without its newline. It is written by the next `flush`, or when the loop's round ends.
  void send(std::string_view line);
  // The same for any number of lines, each with its newline.
  void send_lines(std::string_view lines);
  // Writes what the peer can take now. The rest follows as it reads.
  void flush();
  [[nodiscard]] std::size_t unsent_bytes() const;

  // Blocks until all is written and the peer has closed its end, discarding what it sends. False after `timeout`.
  bool await_close(Millis timeout);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Accepts connections at a socket's path, which it removes when destroyed.
class Listener {
 public:
  // Each connection arrives as a channel without handlers, to be given some with `set_handlers`.
  Listener(EventLoop& loop, std::string path, std::function<void(std::unique_ptr<Channel>)> on_connection);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

 private:
  EventLoop* loop_;
  std::string path_;
  File socket_;
};

}  // namespace trimtab::os
