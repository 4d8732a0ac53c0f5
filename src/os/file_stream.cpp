#include "os/file_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "os/file.h"

namespace trimtab::os {
namespace {

constexpr std::int64_t kPartBytes = std::int64_t{1} << 20;

// No kind is 0, so a run of zeros is never taken for a frame.
enum class FrameKind : std::uint8_t { kData = 1, kNextPart, kEnd };

struct FrameHeader {
  std::uint32_t kind = 0;
  std::uint32_t length = 0;
  std::uint64_t checksum = 0;
};

// FNV-1a.
std::uint64_t frame_checksum(std::uint32_t kind, std::string_view payload) {
  std::uint64_t hash = 0xcbf29ce484222325U ^ kind;
  for (const char byte : payload) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  return hash;
}

std::string make_frame(FrameKind kind, std::string_view payload = "") {
  FrameHeader header{.kind = static_cast<std::uint32_t>(kind), .length = static_cast<std::uint32_t>(payload.size())};
  header.checksum = frame_checksum(header.kind, payload);
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(payload);
}

struct Frame {
  FrameKind kind;
  std::string_view payload;
};

// Nullopt unless the whole frame has arrived.
std::optional<Frame> first_frame(std::string_view bytes) {
  FrameHeader header;
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  const std::string_view payload = bytes.substr(sizeof header, header.length);
  if (payload.size() != header.length || header.checksum != frame_checksum(header.kind, payload)) return std::nullopt;
  return Frame{static_cast<FrameKind>(header.kind), payload};
}

std::string part_path(const std::string& stem, std::int64_t part) { return stem + "." + std::to_string(part); }

}  // namespace

void create_file_stream(const std::string& stem) { write_file(part_path(stem, 0), ""); }

bool is_untouched_file_stream(const std::string& stem) { return try_read_file(part_path(stem, 0)) == ""; }

void FileStreamWriter::write(std::string_view text) {
  if (offset_ >= kPartBytes) {
    write_file(part_path(stem_, part_ + 1), "");
    append(make_frame(FrameKind::kNextPart));
    ++part_;
    offset_ = 0;
  }
  append(make_frame(FrameKind::kData, text));
}

void FileStreamWriter::end() { append(make_frame(FrameKind::kEnd)); }

void FileStreamWriter::append(const std::string& frame) {
  const File file = File::open(part_path(stem_, part_), O_WRONLY);
  file.write_at(offset_, frame);
  // NFS sends the data, and tells of a full disk, when a descriptor is closed.
  if (::close(fcntl(file.fd(), F_DUPFD_CLOEXEC, 0)) != 0) fail("write", file.name());
  offset_ += static_cast<std::int64_t>(frame.size());
}

std::optional<std::string> FileStreamReader::read() {
  if (ended_) return std::nullopt;
  File file = File::open_to_read(part_path(stem_, part_));
  std::string bytes(static_cast<std::size_t>(std::max<std::int64_t>(file.size() - offset_, 0)), '\0');
  if (!bytes.empty()) bytes.resize(file.read_at(offset_, bytes));
  file.close();

  std::string text;
  for (std::string_view rest = bytes; const auto frame = first_frame(rest);) {
    if (frame->kind == FrameKind::kData) {
      text += frame->payload;
      rest.remove_prefix(sizeof(FrameHeader) + frame->payload.size());
      offset_ += static_cast<std::int64_t>(sizeof(FrameHeader) + frame->payload.size());
      continue;
    }
    unlink(file.name().c_str());
    ended_ = frame->kind == FrameKind::kEnd;
    ++part_;
    offset_ = 0;
    return text.empty() ? read() : text;
  }
  return text;
}

}  // namespace trimtab::os
