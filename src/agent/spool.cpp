#include "agent/spool.h"

#include <fcntl.h>

#include "agent/protocol/home.h"
#include "core/error.h"
#include "core/json.h"

namespace trimtab::agent {
namespace {
constexpr std::size_t kScanBytes = std::size_t{256} << 10;

// Calls `on_line` with each line from `position` on, newline included, until that returns false.
// Returns the position of the line at which it did, or else of the end.
std::int64_t scan(const Spool& spool, std::int64_t position, const auto& on_line) {
  for (std::string lines; !(lines = spool.read(position, kScanBytes)).empty();) {
    for (std::string_view rest = lines; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n') + 1);
      if (!on_line(line)) return position;
      position += static_cast<std::int64_t>(line.size());
      rest.remove_prefix(line.size());
    }
  }
  return position;
}

}  // namespace

Spool Spool::create(AttemptKey key, wire::SpoolHeader header) {
  Spool spool(key);
  try {
    spool.file_ = os::File::open(home::spool(key), O_RDWR | O_CREAT | O_TRUNC);
  } catch (const os::Error& error) {
    spool.failure_ = error.what();
  }
  spool.start(std::move(header));
  return spool;
}

Spool Spool::recover(AttemptKey key) {
  Spool spool(key);
  spool.file_ = os::File::open(home::spool(key), O_RDWR);
  spool.stored_bytes_ = spool.file_.size();
  const std::int64_t valid_bytes = scan(spool, 0, [&spool](std::string_view line) { return spool.accept(line); });
  if (valid_bytes < spool.stored_bytes_) spool.file_.truncate(valid_bytes);
  spool.stored_bytes_ = valid_bytes;
  if (spool.header_bytes_ == 0) spool.start({});
  return spool;
}

void Spool::start(wire::SpoolHeader header) {
  header_ = std::move(header);
  unflushed_ = wire::encode_spool_header(header_) + "\n";
  header_bytes_ = static_cast<std::int64_t>(unflushed_.size());
  flush();
}

bool Spool::accept(std::string_view line) {
  try {
    if (header_bytes_ == 0) {
      header_ = wire::decode_spool_header(line);
      if (header_.format != wire::kSpoolFormat) {
        throw InputError(home::spool(key_) + " has format " + std::to_string(header_.format) +
                         ", which this release cannot read; continue with the release that wrote it");
      }
      header_bytes_ = static_cast<std::int64_t>(line.size());
      return true;
    }
    Value value = parse_json(line);
    Cursor cursor = cursor_;
    if (const Value* offset = value.find("read")) cursor = {offset->as_int(), value["saves"].maybe_int().value_or(0)};
    const AttemptRecord record = wire::record_from_value(std::move(value));
    if (record.index != record_count_) return false;
    ++record_count_;
    cursor_ = cursor;
    has_exit_ = std::holds_alternative<Exit>(record.body);
    return true;
  } catch (const FormatError&) {
    return false;
  }
}

std::int64_t Spool::append(Body body, std::optional<Cursor> cursor) {
  require(!has_exit_, "nothing follows an exit");
  has_exit_ = std::holds_alternative<Exit>(body);
  Value value = wire::to_value({.key = key_, .index = record_count_, .time = os::now_ms(), .body = std::move(body)});
  if (cursor) {
    cursor_ = *cursor;
    value.set("read", cursor->offset);
    if (cursor->checkpoints > 0) value.set("saves", cursor->checkpoints);
  }
  unflushed_.append(to_json(value)).push_back('\n');
  return record_count_++;
}

void Spool::flush() {
  if (unflushed_.empty()) return;
  try {
    if (failure_.empty()) {
      file_.write_at(stored_bytes_, unflushed_);
      stored_bytes_ += static_cast<std::int64_t>(unflushed_.size());
    }
  } catch (const os::Error& error) {
    failure_ = error.what();
  }
  if (!failure_.empty()) unstored_ += unflushed_;
  unflushed_.clear();
}

std::string Spool::read(std::int64_t position, std::size_t bytes) const {
  if (position >= stored_bytes_) {
    const auto start = static_cast<std::size_t>(position - stored_bytes_);
    const std::size_t newline = unstored_.find('\n', start + bytes);
    return unstored_.substr(start, newline == std::string::npos ? newline : newline + 1 - start);
  }
  const auto available = static_cast<std::size_t>(stored_bytes_ - position);
  for (;; bytes *= 4) {
    std::string lines(std::min(bytes, available), '\0');
    lines.resize(file_.read_at(position, lines));
    lines.resize(lines.rfind('\n') + 1);
    if (!lines.empty() || bytes >= available) return lines;
  }
}

std::int64_t Spool::position_of(std::int64_t index) const {
  return index <= 0 ? header_bytes_ : scan(*this, header_bytes_, [&](std::string_view) { return index-- > 0; });
}

}  // namespace trimtab::agent
