// The file `call` holds the id of the latest call, whose two streams are ID.up, to the listener, and ID.down.
#include "os/mailbox.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "os/file_stream.h"
#include "os/socket.h"

namespace trimtab::os {
namespace {

constexpr std::size_t kCallIdLetters = 16;
constexpr Millis kFirstPause = 5;

// No file system reports what another host writes, so a stream is polled, less often the longer it is quiet. A process
// with many streams lengthens the pauses further, to spare the file server.
thread_local Millis open_pumps = 0;
Millis next_pause(Millis pause) { return std::min(pause + (pause / 2), std::max<Millis>(250, 2 * open_pumps)); }

bool is_broken_off(const Error& error) { return error.code() == ENOENT || error.code() == ESTALE; }

// The call file is overwritten and never replaced, so that no host keeps reading a former file.
File open_call_file(const std::string& folder) {
  make_directories(folder);
  chmod(folder.c_str(), S_IRWXU);  // whatever the umask: the streams hold secrets, and commands to run
  return File::open(folder + "/call", O_WRONLY | O_CREAT);
}

std::string new_call_id() {
  std::string id(kCallIdLetters, '\0');
  if (getrandom(id.data(), id.size(), 0) != static_cast<ssize_t>(id.size())) fail("draw", "a random name");
  for (char& letter : id) letter = static_cast<char>('a' + (static_cast<unsigned char>(letter) % 26));
  return id;
}

bool is_call_id(const std::string& text) {
  return text.size() == kCallIdLetters && std::ranges::all_of(text, [](char c) { return c >= 'a' && c <= 'z'; });
}

void break_off_calls(const std::string& folder, const std::function<bool(const std::string& id)>& chosen) {
  const std::string within = folder + "/";
  for (const std::string& name : list_directory(folder)) {
    const std::string id = name.substr(0, name.find('.'));
    if (is_call_id(id) && chosen(id)) unlink((within + name).c_str());
  }
}

}  // namespace

// Carries bytes between a socket and two file streams, until either side ends.
class MailboxPump {
 public:
  MailboxPump(EventLoop& loop, File socket, FileStreamReader reader, FileStreamWriter writer)
      : loop_(&loop), socket_(std::move(socket)), reader_(std::move(reader)), writer_(std::move(writer)), timer_(loop) {
    ++open_pumps;
    socket_.set_nonblocking();
    watch_socket();
    timer_.start(0, [this] { poll_files(); });
  }
  MailboxPump(const MailboxPump&) = delete;
  MailboxPump& operator=(const MailboxPump&) = delete;

  ~MailboxPump() {  // NOLINT(bugprone-exception-escape): dropping a watch cannot fail
    --open_pumps;
    if (socket_) {
      shutdown(socket_.fd(), SHUT_RD);  // so that the socket's end follows what it holds
      copy_to_files();
    }
    close();
  }

  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }

 private:
  void watch_socket() {
    loop_->watch(socket_.fd(), [this] {
      copy_to_files();
      // An answer is likely to follow.
      if (socket_ && std::exchange(pause_, kFirstPause) > kFirstPause) timer_.start(pause_, [this] { poll_files(); });
    });
  }

  // Copies from the socket to the files. While those cannot be written the socket is not read, which blocks its writer.
  void copy_to_files() {
    std::array<char, 65536> buffer;
    try {
      for (;;) {
        if (!outgoing_.empty()) writer_.write(outgoing_);
        outgoing_.clear();
        const ssize_t count = recv(socket_.fd(), buffer.data(), buffer.size(), 0);
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
        if (count <= 0) {
          writer_.end();
          close();
          return;
        }
        outgoing_.assign(buffer.data(), static_cast<std::size_t>(count));
      }
      if (std::exchange(stalled_, false)) watch_socket();
    } catch (const Error&) {
      stalled_ = true;  // if the stream was broken off, reading finds that out after its last bytes
      loop_->watch(socket_.fd(), nullptr);
    }
  }

  // Copies from the files to the socket. False when nothing was copied.
  bool copy_to_socket() {
    try {
      if (incoming_.empty()) {
        std::optional<std::string> text = reader_.read();
        if (!text) close();
        incoming_ = std::move(text).value_or("");
      }
    } catch (const Error& error) {
      if (is_broken_off(error)) close();
    }
    if (incoming_.empty()) return false;
    const ssize_t count = send(socket_.fd(), incoming_.data(), incoming_.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN && errno != EINTR) incoming_.clear();  // nobody reads any more
    if (count > 0) incoming_.erase(0, static_cast<std::size_t>(count));
    return count > 0;
  }

  void poll_files() {
    if (stalled_) copy_to_files();
    pause_ = socket_ && copy_to_socket() ? kFirstPause : next_pause(pause_);
    if (socket_) timer_.start(pause_, [this] { poll_files(); });
  }

  void close() {
    timer_.cancel();
    loop_->unwatch(socket_.fd());
    socket_.close();
  }

  EventLoop* loop_;
  File socket_;
  FileStreamReader reader_;
  FileStreamWriter writer_;
  std::string outgoing_;
  std::string incoming_;
  bool stalled_ = false;
  Millis pause_ = kFirstPause;
  Timer timer_;
};

MailboxListener::MailboxListener(EventLoop& loop, std::string folder,
                                 std::function<void(std::unique_ptr<Channel>)> on_connection)
    : loop_(&loop), folder_(std::move(folder)), on_connection_(std::move(on_connection)), poll_timer_(loop) {
  open_call_file(folder_);
  poll_timer_.start(0, [this] { poll_for_call(kFirstPause); });
}

MailboxListener::~MailboxListener() = default;

void MailboxListener::poll_for_call(Millis pause) {
  poll_timer_.start(pause, [this, pause] { poll_for_call(next_pause(pause)); });
  if (pump_ && pump_->is_open()) return;  // a new call would break it off
  const std::string call = try_read_file(folder_ + "/call").value_or("");
  if (call == last_call_ || !is_call_id(call)) return;

  const std::string stem = folder_ + "/" + call;
  FileStreamWriter writer(stem + ".down");
  std::pair<File, File> sockets;
  try {
    if (!is_untouched_file_stream(stem + ".down")) {  // an earlier listener answered it, and its caller must know
      break_off_calls(folder_, [&call](const std::string& id) { return id == call; });
      last_call_ = call;
      return;
    }
    sockets = socket_pair();
    writer.write("");
  } catch (const Error&) {
    return;  // until the next look
  }
  last_call_ = call;
  pump_ = std::make_unique<MailboxPump>(*loop_, std::move(sockets.first), FileStreamReader(stem + ".up"), writer);
  on_connection_(std::make_unique<Channel>(*loop_, std::move(sockets.second), Channel::Handlers{}));
}

MailboxCall::MailboxCall(EventLoop& loop, const std::string& folder) {
  const std::string call = new_call_id();
  const std::string stem = folder + "/" + call;
  File call_file = open_call_file(folder);
  create_file_stream(stem + ".up");
  create_file_stream(stem + ".down");
  call_file.write_at(0, call);
  call_file.close();
  break_off_calls(folder, [&call](const std::string& id) { return id != call; });

  auto [ours, theirs] = socket_pair();
  socket_ = std::move(theirs);
  pump_ = std::make_unique<MailboxPump>(loop, std::move(ours), FileStreamReader(stem + ".down"),
                                        FileStreamWriter(stem + ".up"));
}

MailboxCall::~MailboxCall() = default;

}  // namespace trimtab::os
