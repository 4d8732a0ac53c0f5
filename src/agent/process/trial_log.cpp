#include "agent/process/trial_log.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

namespace trimtab::agent {
namespace {

constexpr std::int64_t kSmallestCap = 512;  // leaves room for the marker

}  // namespace

TrialLog::TrialLog(std::string path, std::int64_t cap_bytes)
    : path_(std::move(path)), cap_bytes_(cap_bytes > 0 ? std::max(cap_bytes, kSmallestCap) : INT64_MAX) {}

void TrialLog::append(std::string_view text) {
  if (!file_) file_ = os::File::open(path_, O_RDWR | O_CREAT | O_TRUNC);
  while (!text.empty()) {
    if (size_ == cap_bytes_) cut();
    const std::string_view part = text.substr(0, static_cast<std::size_t>(cap_bytes_ - size_));
    file_.write_at(size_, part);
    size_ += static_cast<std::int64_t>(part.size());
    written_bytes_ += static_cast<std::int64_t>(part.size());
    text.remove_prefix(part.size());
  }
}

void TrialLog::cut() {
  const std::int64_t head = cap_bytes_ / 2;
  const std::int64_t tail = cap_bytes_ / 4;
  const std::string marker =
      "\n[trimtab: " + std::to_string(written_bytes_ - head - tail) + " bytes cut here to keep limits.log_size]\n";
  file_.write_at(head, marker);
  std::int64_t end = head + static_cast<std::int64_t>(marker.size());
  std::array<char, 65536> buffer;
  for (std::int64_t from = size_ - tail;;) {
    const std::size_t count = file_.read_at(from, buffer);
    if (count == 0) break;
    file_.write_at(end, {buffer.data(), count});
    from += static_cast<std::int64_t>(count);
    end += static_cast<std::int64_t>(count);
  }
  file_.truncate(end);
  size_ = end;
}

}  // namespace trimtab::agent
