#include "store/content_hash.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "os/capacity.h"
#include "os/file.h"
#include "store/sha256.h"

namespace trimtab {
namespace {

constexpr std::int64_t kNanosInMilli = 1'000'000;
constexpr std::int64_t kNanosInSecond = 1'000'000'000;
// Generous bounds on the tick of a file system's clock: the kernel's own, and FAT's two seconds.
constexpr std::int64_t kFineTickMs = 50;
constexpr std::int64_t kCoarseTickMs = 3000;

std::uint64_t label_of(const HashJob& job) { return std::hash<std::string_view>()(job.label); }

FileStamp stamp_at(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) os::fail("read", path);
  return FileStamp::of(status);
}

// Calls `work` for each index below `count`, and throws the first of its failures.
void for_each_index(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::once_flag failed;
  std::exception_ptr failure;
  const auto serve = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      std::call_once(failed, [&failure] { failure = std::current_exception(); });
    }
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min(threads, count)) helpers.emplace_back(serve);
    serve();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

std::string hash_text(std::string_view text) {
  Sha256 hash;
  hash.add(text);
  return hash.finish();
}

std::string hash_file(const std::string& path) {
  const os::File file = os::File::open_to_read(path);
  std::array<char, std::size_t{1} << 16> buffer;
  Sha256 hash;
  while (const std::size_t count = file.read(buffer)) hash.add({buffer.data(), count});
  return hash.finish();
}

FileStamp FileStamp::of(const struct stat& status) {
  // Times past the year 2262 wrap around, which keeps them apart all the same.
  const auto nanoseconds = [](const timespec& time) {
    return static_cast<std::int64_t>((static_cast<std::uint64_t>(time.tv_sec) * kNanosInSecond) +
                                     static_cast<std::uint64_t>(time.tv_nsec));
  };
  return {status.st_ino, status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

std::int64_t FileStamp::unsettled_ms(std::int64_t now_ms) const {
  const std::int64_t tick = changed_ns % kNanosInMilli == 0 ? kCoarseTickMs : kFineTickMs;
  // Where the change time is really that of the file's creation, the modification time is the later one.
  const std::int64_t latest_ms = std::max(changed_ns, modified_ns) / kNanosInMilli;
  return std::max<std::int64_t>(0, latest_ms + tick - now_ms);
}

HashCache::HashCache(std::string cache_file) : cache_file_(std::move(cache_file)) {
  static_assert(std::has_unique_object_representations_v<Record>);
  try {
    const os::File file = os::File::open_to_read(cache_file_);
    records_.resize(static_cast<std::size_t>(file.size()) / sizeof(Record));
    const std::size_t bytes = file.read({reinterpret_cast<char*>(records_.data()), records_.size() * sizeof(Record)});
    records_.resize(bytes / sizeof(Record));
  } catch (const os::Error&) {
    records_.clear();
  }
  is_used_.resize(records_.size());
  rebuild_slots();
}

std::uint32_t& HashCache::slot_of(const FileStamp& stamp, std::uint64_t label) {
  constexpr std::uint64_t kScatter = 0x9e3779b97f4a7c15;
  std::size_t index = ((label ^ stamp.inode ^ static_cast<std::uint64_t>(stamp.changed_ns)) * kScatter) >> 32U;
  while (true) {
    std::uint32_t& slot = slots_[index++ & (slots_.size() - 1)];
    if (slot == 0 || (records_[slot - 1].label == label && records_[slot - 1].stamp == stamp)) return slot;
  }
}

void HashCache::rebuild_slots() {
  slots_.assign(std::bit_ceil((2 * records_.size()) + 1), 0);
  for (std::uint32_t index = 0; index < records_.size(); ++index)
    slot_of(records_[index].stamp, records_[index].label) = index + 1;
}

std::string HashCache::hash(const std::string& path) {
  const std::string name = os::file_name(path);
  std::string result;
  const HashJob job{&path, name, stamp_at(path), &result};
  hash({&job, 1});
  return result;
}

void HashCache::hash(std::span<const HashJob> jobs) {
  constexpr double kMostThreads = 16;
  std::vector<const HashJob*> unknown;
  {
    const std::scoped_lock lock(mutex_);
    for (const HashJob& job : jobs) {
      if (const std::uint32_t slot = slot_of(job.stamp, label_of(job)); slot != 0) {
        is_used_[slot - 1] = true;
        job.hash->assign(records_[slot - 1].hash.data(), kHashLength);
      } else {
        unknown.push_back(&job);
      }
    }
  }
  // The largest go first, so that no thread is left alone with one at the end.
  std::ranges::stable_sort(unknown, std::greater(), [](const HashJob* job) { return job->stamp.bytes; });
  const double threads = unknown.size() > 1 ? std::min(os::usable_capacity().cpus, kMostThreads) : 1;
  for_each_index(unknown.size(), static_cast<std::size_t>(threads),
                 [&](std::size_t index) { *unknown[index]->hash = read_and_remember(*unknown[index]); });
}

std::string HashCache::read_and_remember(const HashJob& job) {
  // Reading a file of this size a second time would take longer than waiting for its stamp to settle.
  constexpr std::int64_t kWorthWaitingFor = std::int64_t{32} << 20;
  if (const auto wait = job.stamp.unsettled_ms(os::now_ms());
      wait <= kFineTickMs && job.stamp.bytes > kWorthWaitingFor) {
    std::this_thread::sleep_for(std::chrono::milliseconds(wait));
  }
  const bool is_settled = job.stamp.unsettled_ms(os::now_ms()) == 0;
  std::string result = hash_file(*job.path);
  if (is_settled && stamp_at(*job.path) == job.stamp) {
    const std::scoped_lock lock(mutex_);
    std::uint32_t& slot = slot_of(job.stamp, label_of(job));
    if (slot != 0) return result;
    std::ranges::copy(result, records_.emplace_back(Record{{}, job.stamp, label_of(job)}).hash.begin());
    is_used_.push_back(true);
    slot = static_cast<std::uint32_t>(records_.size());
    if (2 * records_.size() > slots_.size()) rebuild_slots();
    has_new_records_ = true;
  }
  return result;
}

void HashCache::save() {
  constexpr std::size_t kLeastKeptUnused = 20'000;
  const std::scoped_lock lock(mutex_);
  if (cache_file_.empty() || !has_new_records_) return;
  const auto used = static_cast<std::size_t>(std::ranges::count(is_used_, true));
  const std::size_t most_bytes = (used + std::max(used, kLeastKeptUnused)) * sizeof(Record);
  std::string text;
  for (const bool wanted : {true, false}) {
    for (std::size_t index = 0; index < records_.size() && text.size() < most_bytes; ++index) {
      if (is_used_[index] == wanted) text.append(reinterpret_cast<const char*>(&records_[index]), sizeof(Record));
    }
  }
  os::make_directories(os::parent_path(cache_file_));
  os::write_file_atomically(cache_file_, text);
  has_new_records_ = false;
}

}  // namespace trimtab
