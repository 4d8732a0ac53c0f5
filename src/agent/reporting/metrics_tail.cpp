#include "agent/reporting/metrics_tail.h"

#include <fcntl.h>

#include <array>

#include "os/file.h"

namespace trimtab::agent {
namespace {

constexpr std::size_t kBytesAtOnce = std::size_t{64} << 10;
constexpr std::size_t kComparedBytes = 256;
constexpr std::size_t kLongestLine = std::size_t{1} << 20;

}  // namespace

MetricsTail::MetricsTail(std::string path, std::int64_t offset, Sink sink)
    : path_(std::move(path)), sink_(std::move(sink)), first_offset_(offset), offset_(offset) {}

bool MetricsTail::read_some() {
  std::array<char, kBytesAtOnce> buffer;
  std::string_view text;
  try {
    // By name each time, since the trial may have put another file in its place.
    const os::File file = os::File::open(path_, O_RDONLY | O_NONBLOCK);
    text = {buffer.data(), file.read_at(offset_ - static_cast<std::int64_t>(last_bytes_.size()), buffer)};
    file_bytes_ = text.size() == buffer.size() ? file.size() : offset_ + std::ssize(text);
  } catch (const os::Error&) {
    return false;
  }
  if (!text.starts_with(last_bytes_)) {
    offset_ = 0;
    unfinished_.clear();
    last_bytes_.clear();
    sink_({.remark = "TRIMTAB_METRICS was overwritten, which can lose reports; append to it (>> in a shell, mode 'a' "
                     "in Python)"},
          0);
    return true;
  }
  consume(text.substr(last_bytes_.size()));
  last_bytes_ = text.substr(text.size() - std::min(text.size(), kComparedBytes));
  return text.size() == buffer.size();
}

void MetricsTail::consume(std::string_view text) {
  std::int64_t start = offset_ - static_cast<std::int64_t>(unfinished_.size());
  offset_ += static_cast<std::int64_t>(text.size());
  for (std::size_t newline = text.find('\n'); newline != std::string_view::npos; newline = text.find('\n')) {
    std::string_view line = text.substr(0, newline);
    if (!unfinished_.empty()) line = unfinished_.append(line);
    emit_line(line, start);
    start += static_cast<std::int64_t>(line.size()) + 1;
    unfinished_.clear();
    text.remove_prefix(newline + 1);
  }
  unfinished_ += text;
  if (unfinished_.size() > 2 * kLongestLine) {
    // The line's end is kept, since a report may follow there.
    const std::size_t dropped = unfinished_.size() - kLongestLine;
    sink_({.remark = "ignored the start of a line in TRIMTAB_METRICS that is over 2 MB long: " + excerpt(unfinished_)},
          start + static_cast<std::int64_t>(dropped));
    unfinished_.erase(0, dropped);
  }
}

void MetricsTail::emit_line(std::string_view line, std::int64_t start) {
  for (Finding& finding : read_report_line(line)) {
    const std::int64_t end = start + static_cast<std::int64_t>(finding.end);
    sink_(std::move(finding), end);
  }
}

void MetricsTail::finish() {
  const std::string line = std::exchange(unfinished_, {});
  emit_line(line, offset_ - static_cast<std::int64_t>(line.size()));
}

}  // namespace trimtab::agent
