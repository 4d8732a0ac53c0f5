#include "os/subprocess.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace trimtab::os {
namespace {

constexpr std::size_t kMostErrorBytes = std::size_t{64} << 10;
constexpr Millis kTimeToDie = 1000;

// A file in memory never makes its writer wait, and the text reaches neither a disk nor a command line.
File file_holding(std::string_view text) {
  File file(memfd_create("input", MFD_CLOEXEC), "a program's input");
  if (!file) fail("make", file.name());
  file.write_at(0, text);
  return file;
}

}  // namespace

Subprocess::Subprocess(EventLoop& loop, Task task)
    : loop_(&loop), task_(std::move(task)), deadline_(loop), poll_timer_(loop) {
  try {
    start();
  } catch (const Error& error) {
    kill();
    captured_ = {.status = {.code = kCannotStart}, .errors = error.what()};
    poll_timer_.start(0, [this] { finish(); });
  }
}

Subprocess::~Subprocess() { kill(); }

void Subprocess::start() {
  const File input = task_.input.empty() ? File() : file_holding(task_.input);
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  task_.program.input = input.fd();
  task_.program.output = output.writer.fd();
  task_.program.errors = errors.writer.fd();
  pid_ = spawn(task_.program);
  output_ = std::move(output.reader);
  errors_ = std::move(errors.reader);
  for (File* pipe : {&output_, &errors_}) loop_->watch(pipe->fd(), [this, pipe] { read(*pipe); });
  if (task_.timeout == 0) return;
  deadline_.start(task_.timeout, [this] {
    kill();
    captured_.timed_out = true;
    captured_.status = {.code = -1, .signal = SIGKILL};
    finish();
  });
}

void Subprocess::read(File& pipe) {
  std::array<char, 65536> buffer;
  const std::string_view text(buffer.data(), pipe.read(buffer));
  if (text.empty()) {
    close(pipe);
    if (!output_ && !errors_) await_exit(1);
  } else if (&pipe == &errors_) {
    std::string& errors = captured_.errors.append(text);
    errors.erase(0, errors.size() - std::min(errors.size(), kMostErrorBytes));
  } else if (task_.on_output) {
    task_.on_output(text);
  } else {
    captured_.output += text;
  }
}

void Subprocess::close(File& pipe) {
  loop_->unwatch(pipe.fd());
  pipe.close();
}

void Subprocess::await_exit(Millis pause) {
  const std::optional<ExitStatus> status = wait_for(pid_, 0);
  if (!status) {
    poll_timer_.start(pause, [this, pause] { await_exit(std::min<Millis>(2 * pause, 200)); });
    return;
  }
  pid_ = 0;
  captured_.status = *status;
  finish();
}

void Subprocess::kill() {
  close(output_);
  close(errors_);
  if (pid_ == 0) return;
  ::kill(-pid_, SIGKILL);
  wait_for(std::exchange(pid_, 0), kTimeToDie);
}

void Subprocess::finish() {
  deadline_.cancel();
  poll_timer_.cancel();
  const ProgramResult captured = std::move(captured_);
  std::exchange(task_.on_end, nullptr)(captured);
}

ProgramResult run_task(Subprocess::Task task) {
  EventLoop loop;
  ProgramResult result;
  task.on_end = [&](const ProgramResult& captured) {
    result = captured;
    loop.stop();
  };
  const Subprocess process(loop, std::move(task));
  loop.run();
  return result;
}

}  // namespace trimtab::os
