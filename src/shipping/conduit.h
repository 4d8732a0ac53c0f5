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

// Both block, and throw ConnectionLost when nothing moves for `patience`.
void write_fully(int fd, std::string_view bytes, os::Millis patience);
std::string read_exactly(int fd, std::size_t count, os::Millis patience);

// Numbers and texts over a byte stream, in frames compressed with zstd. It blocks, holds a frame or two in memory, and
// throws ConnectionLost. What was put leaves before anything is read.
class Conduit {
 public:
  // The longest text, and the size of the pieces in which files travel.
  static constexpr std::size_t kPiece = std::size_t{256} << 10;

  // The descriptors are borrowed, and may be the same.
  Conduit(int input, int output);
  Conduit(const Conduit&) = delete;
  Conduit& operator=(const Conduit&) = delete;
  ~Conduit();

  void put(std::int64_t number);
  void put(std::string_view text);
  void flush();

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
