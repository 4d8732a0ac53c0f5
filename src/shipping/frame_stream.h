#pragma once
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "os/clock.h"

namespace trimtab::shipping {

// The connection broke, fell silent or carried nonsense. A new one may do better.
class ConnectionLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A lost connection of which nothing is known but that the stream has ended.
class ConnectionClosed : public ConnectionLost {
 public:
  ConnectionClosed() : ConnectionLost("the connection was closed") {}
};

// Both block, and throw ConnectionLost when nothing moves for `timeout`.
void write_fully(int fd, std::string_view bytes, os::Millis timeout);
std::string read_exactly(int fd, std::size_t count, os::Millis timeout);

// Carries numbers and texts over a byte stream, in frames compressed with zstd. Every call blocks, and throws
// ConnectionLost. A frame or two is held in memory. What was put is flushed before anything is read.
class FrameStream {
 public:
  // The longest text, and the size of the pieces in which files travel.
  static constexpr std::size_t kPiece = std::size_t{256} << 10;

  // The descriptors are borrowed, and may be the same.
  FrameStream(int input, int output);
  FrameStream(const FrameStream&) = delete;
  FrameStream& operator=(const FrameStream&) = delete;
  ~FrameStream();

  void put(std::int64_t number);
  void put(std::string_view text);
  void flush();

  // These read what the other side has put.
  std::int64_t number();
  std::string text();
  // Waits, for however long, until the other side says more or closes.
  bool has_more();

 private:
  struct Codec;
  std::string take(std::size_t count);
  void read_frame();

  int input_;
  int output_;
  std::unique_ptr<Codec> codec_;
  std::string unsent_;
  std::string unread_;
  std::size_t read_position_ = 0;
};

}  // namespace trimtab::shipping
