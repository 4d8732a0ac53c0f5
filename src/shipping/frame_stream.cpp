#include "shipping/frame_stream.h"

#include <endian.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zstd.h>

#include <cerrno>

#include "core/text.h"

namespace trimtab::shipping {
namespace {

// The other side may be hashing or syncing a large tree.
constexpr os::Millis kTimeout = 1'800'000;
constexpr std::size_t kNumberBytes = 8;
constexpr std::size_t kLargestFrame = 3 * FrameStream::kPiece;
constexpr int kLevel = 1;

void await_ready(int fd, short event, os::Millis timeout) {
  pollfd wanted{.fd = fd, .events = event};
  if (TEMP_FAILURE_RETRY(poll(&wanted, 1, static_cast<int>(timeout))) == 0) {
    throw ConnectionLost("no answer for " + format_duration(timeout));
  }
}

void append_number(std::string& bytes, std::int64_t number) {
  const std::uint64_t little_endian = htole64(number);
  bytes.append(reinterpret_cast<const char*>(&little_endian), kNumberBytes);
}

std::int64_t number_in(std::string_view bytes) {
  std::uint64_t little_endian = 0;
  bytes.copy(reinterpret_cast<char*>(&little_endian), kNumberBytes);
  return static_cast<std::int64_t>(le64toh(little_endian));
}

std::size_t checked_size(std::int64_t size, std::size_t most) {
  if (size < 0 || static_cast<std::size_t>(size) > most) throw ConnectionLost("the other side sent nonsense");
  return static_cast<std::size_t>(size);
}

}  // namespace

void write_fully(int fd, std::string_view bytes, os::Millis timeout) {
  while (!bytes.empty()) {
    await_ready(fd, POLLOUT, timeout);
    ssize_t count = send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && errno == ENOTSOCK) count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) throw ConnectionClosed();
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

std::string read_exactly(int fd, std::size_t count, os::Millis timeout) {
  std::string bytes(count, '\0');
  for (std::size_t filled = 0; filled < count;) {
    await_ready(fd, POLLIN, timeout);
    const ssize_t got = read(fd, &bytes[filled], count - filled);
    if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN)) throw ConnectionClosed();
    if (got > 0) filled += static_cast<std::size_t>(got);
  }
  return bytes;
}

struct FrameStream::Codec {
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

FrameStream::FrameStream(int input, int output) : input_(input), output_(output), codec_(std::make_unique<Codec>()) {}

FrameStream::~FrameStream() = default;

void FrameStream::put(std::int64_t number) {
  append_number(unsent_, number);
  if (unsent_.size() >= kPiece) flush();
}

void FrameStream::put(std::string_view text) {
  text = text.substr(0, kPiece);
  append_number(unsent_, std::ssize(text));
  unsent_.append(text);
  if (unsent_.size() >= kPiece) flush();
}

void FrameStream::flush() {
  if (unsent_.empty()) return;
  std::string frame(kNumberBytes + ZSTD_compressBound(unsent_.size()), '\0');
  const std::size_t size = ZSTD_compressCCtx(codec_->compressor.get(), &frame[kNumberBytes],
                                             frame.size() - kNumberBytes, unsent_.data(), unsent_.size(), kLevel);
  if (ZSTD_isError(size) != 0) throw ConnectionLost(std::string("cannot compress: ") + ZSTD_getErrorName(size));
  unsent_.clear();
  std::string header;
  append_number(header, static_cast<std::int64_t>(size));
  frame.replace(0, kNumberBytes, header).resize(kNumberBytes + size);
  write_fully(output_, frame, kTimeout);
}

void FrameStream::read_frame() {
  flush();
  const std::size_t size = checked_size(number_in(read_exactly(input_, kNumberBytes, kTimeout)), kLargestFrame);
  const std::string frame = read_exactly(input_, size, kTimeout);
  const auto announced = static_cast<std::int64_t>(ZSTD_getFrameContentSize(frame.data(), frame.size()));
  unread_.resize(checked_size(announced, kLargestFrame));
  read_position_ = 0;
  if (ZSTD_decompressDCtx(codec_->decompressor.get(), unread_.data(), unread_.size(), frame.data(), size) !=
      unread_.size()) {
    throw ConnectionLost("a frame was damaged on the way");
  }
}

std::string FrameStream::take(std::size_t count) {
  std::string bytes;
  while (bytes.size() < count) {
    if (read_position_ == unread_.size()) read_frame();
    const std::string_view part = std::string_view(unread_).substr(read_position_, count - bytes.size());
    bytes.append(part);
    read_position_ += part.size();
  }
  return bytes;
}

std::int64_t FrameStream::number() { return number_in(take(kNumberBytes)); }

std::string FrameStream::text() { return take(checked_size(number(), kPiece)); }

bool FrameStream::has_more() {
  if (read_position_ < unread_.size()) return true;
  try {
    flush();
    await_ready(input_, POLLIN, -1);
    read_frame();
    return true;
  } catch (const ConnectionLost&) {
    return false;
  }
}

}  // namespace trimtab::shipping
