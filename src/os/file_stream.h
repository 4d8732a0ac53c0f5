#pragma once
// One direction of a byte stream, through files that two hosts share. One side writes them and the other reads them.
//
// It relies only on what NFS promises: what a writer has closed, a reader sees after its next open. A reader may also
// see part of a write, or zeros in its place, so the bytes go in frames with a checksum. The files are STEM.0, STEM.1
// and so on; the reader deletes each once it is through. Deleting them all breaks the stream off.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace trimtab::os {

// Call it before either side looks for the file, since NFS remembers for a while that a name was missing.
void create_file_stream(const std::string& stem);
// Whether the stream exists and nothing was ever written to it.
bool is_untouched_file_stream(const std::string& stem);

// The writing end of a file stream. Both calls throw Error. ENOENT and ESTALE mean that the stream was broken off;
// after any other error, the same call may be made again.
class FileStreamWriter {
 public:
  explicit FileStreamWriter(std::string stem) : stem_(std::move(stem)) {}

  // Even empty text writes a frame, after which the stream is no longer untouched.
  void write(std::string_view text);
  void end();

 private:
  void append(const std::string& frame);

  std::string stem_;
  std::int64_t part_ = 0;
  std::int64_t offset_ = 0;
};

// The reading end of a file stream.
class FileStreamReader {
 public:
  explicit FileStreamReader(std::string stem) : stem_(std::move(stem)) {}

  // Some or all of the bytes that have come since the last call; nullopt at the end. Throws as the writer does.
  std::optional<std::string> read();

 private:
  std::string stem_;
  std::int64_t part_ = 0;
  std::int64_t offset_ = 0;
  bool ended_ = false;
};

}  // namespace trimtab::os
