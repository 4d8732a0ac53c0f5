#include "os/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "os/socket.h"

namespace trimtab::os {
namespace {

constexpr std::size_t kReadBytes = std::size_t{64} << 10;
constexpr std::size_t kLongestLine = std::size_t{256} << 20;

}  // namespace

// A running handler shares ownership of this, so that the Channel can be destroyed at any moment.
struct Channel::State : std::enable_shared_from_this<State> {
  [[nodiscard]] int output_fd() const { return output ? output.fd() : input.fd(); }

  // Calls a copy, since a handler may replace the handlers.
  template <typename Handler, typename... Args>
  void call(Handler Handlers::* which, const Args&... args) {
    const std::shared_ptr<const Handlers> current = handlers;
    if (current && (*current).*which) ((*current).*which)(args...);
  }

  void read() {
    std::array<char, kReadBytes> buffer;
    const ssize_t count = ::read(input.fd(), buffer.data(), buffer.size());
    if (count > 0) {
      deliver({buffer.data(), static_cast<std::size_t>(count)});
    } else if (count == 0 || errno == ECONNRESET) {
      end("the other side closed the connection");
    } else if (errno != EAGAIN && errno != EINTR) {
      end(describe_errno(errno));
    }
  }

  void deliver(std::string_view text) {
    bool delivered = false;
    for (std::size_t newline = text.find('\n'); input && newline != std::string_view::npos; newline = text.find('\n')) {
      std::string whole = std::exchange(partial, {});
      const std::string_view last_part = text.substr(0, newline);
      call(&Handlers::on_line, whole.empty() ? last_part : std::string_view(whole.append(last_part)));
      text.remove_prefix(newline + 1);
      delivered = true;
    }
    partial.append(text);
    if (delivered) call(&Handlers::on_drained_input);
    if (partial.size() > kLongestLine) end("the other side sent an endless line");
  }

  void write() {
    while (input && written < unsent.size()) {
      const std::string_view rest = std::string_view(unsent).substr(written);
      ssize_t count = ::send(output_fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
      if (count < 0 && errno == ENOTSOCK) count = ::write(output_fd(), rest.data(), rest.size());
      if (count >= 0) {
        written += static_cast<std::size_t>(count);
      } else if (errno == EAGAIN) {
        wait_for_room();
        return;
      } else if (errno != EINTR) {
        break;  // the peer is gone, which reading reports after its last lines
      }
    }
    unsent.clear();
    written = 0;
  }

  void wait_for_room() {
    if (written > unsent.size() / 2) unsent.erase(0, std::exchange(written, 0));
    if (std::exchange(waiting_for_room, true)) return;
    loop->watch_writable(output_fd(), [self = shared_from_this()] {
      self->write();
      if (!self->unsent.empty()) return;
      self->waiting_for_room = false;
      self->loop->watch_writable(self->output_fd(), nullptr);
      self->call(&Handlers::on_drained_output);
    });
  }

  void flush_later() {
    if (waiting_for_room || std::exchange(flush_posted, true)) return;
    loop->post([self = shared_from_this()] {
      self->flush_posted = false;
      self->write();
    });
  }

  void close() {
    loop->unwatch(input.fd());
    loop->unwatch(output.fd());
    input.close();
    output.close();
  }

  void end(const std::string& reason) {
    close();
    call(&Handlers::on_closed, reason);
  }

  EventLoop* loop = nullptr;
  File input;
  File output;  // not open where `input` serves both directions
  std::shared_ptr<const Handlers> handlers;
  std::string partial;
  std::string unsent;
  std::size_t written = 0;  // how many bytes of `unsent` are written
  bool waiting_for_room = false;
  bool flush_posted = false;
};

Channel::Channel(EventLoop& loop, File socket, Handlers handlers)
    : Channel(loop, std::move(socket), File(), std::move(handlers)) {}

Channel::Channel(EventLoop& loop, File input, File output, Handlers handlers) : state_(std::make_shared<State>()) {
  input.set_nonblocking();
  if (output) output.set_nonblocking();
  state_->loop = &loop;
  state_->input = std::move(input);
  state_->output = std::move(output);
  set_handlers(std::move(handlers));
  loop.watch(state_->input.fd(), [state = state_] { state->read(); });
}

Channel::~Channel() {               // NOLINT(bugprone-exception-escape): only starting a wait can throw
  state_->waiting_for_room = true;  // so that this last write starts no wait
  state_->write();
  state_->close();
  state_->handlers = nullptr;
}

void Channel::set_handlers(Handlers handlers) {
  state_->handlers = std::make_shared<const Handlers>(std::move(handlers));
}

void Channel::send(std::string_view line) {
  state_->unsent.append(line);
  send_lines("\n");
}

void Channel::send_lines(std::string_view lines) {
  state_->unsent.append(lines);
  state_->flush_later();
}

void Channel::flush() { state_->write(); }

std::size_t Channel::unsent_bytes() const { return state_->unsent.size() - state_->written; }

bool Channel::await_close(Millis timeout) {
  const Millis deadline = monotonic_ms() + timeout;
  const auto handlers = std::exchange(state_->handlers, nullptr);
  while (state_->input && monotonic_ms() < deadline) {
    flush();
    std::array<pollfd, 2> ready = {{{.fd = state_->input.fd(), .events = POLLIN},
                                    {.fd = unsent_bytes() > 0 ? state_->output_fd() : -1, .events = POLLOUT}}};
    poll(ready.data(), ready.size(), static_cast<int>(std::max<Millis>(deadline - monotonic_ms(), 0)));
    state_->read();
  }
  return !state_->input;
}

Listener::Listener(EventLoop& loop, std::string path, std::function<void(std::unique_ptr<Channel>)> on_connection)
    : loop_(&loop), path_(std::move(path)), socket_(listen_at(path_)) {
  socket_.set_nonblocking();
  loop.watch(socket_.fd(), [&loop, fd = socket_.fd(), on_connection = std::move(on_connection)] {
    File connection(accept4(fd, nullptr, nullptr, SOCK_CLOEXEC), "a socket");
    if (connection) on_connection(std::make_unique<Channel>(loop, std::move(connection), Channel::Handlers{}));
  });
}

Listener::~Listener() {
  unlink(path_.c_str());
  loop_->unwatch(socket_.fd());
}

}  // namespace trimtab::os
