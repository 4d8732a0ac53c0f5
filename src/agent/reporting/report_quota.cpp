#include "agent/reporting/report_quota.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/reporting/report_line.h"

namespace trimtab::agent {
namespace {

constexpr std::size_t kMostMetrics = 10'000;
constexpr std::size_t kLongestMetricName = 1000;
// Well below what the JSON reader takes, since messages and stored rows wrap a metric in levels of their own.
constexpr int kDeepestMetric = 32;
constexpr std::int64_t kMostLatestBytes = std::int64_t{4} << 20;

constexpr std::int64_t kFreeLines = 2'000'000;
constexpr std::int64_t kLinesASecond = 2000;
constexpr std::int64_t kFreeBytes = std::int64_t{256} << 20;
constexpr std::int64_t kBytesASecond = std::int64_t{1} << 20;

struct Extent {
  std::int64_t bytes = sizeof(double);
  int depth = 0;
};

Extent extent_of(const Value& value) {
  Extent whole;
  const auto include = [&whole](const Value& part, std::int64_t key_bytes) {
    const Extent extent = extent_of(part);
    whole = {whole.bytes + key_bytes + extent.bytes, std::max(whole.depth, extent.depth + 1)};
  };
  if (value.is_string()) whole.bytes += std::ssize(value.as_string());
  if (value.is_list()) {
    for (const Value& item : value.as_list()) include(item, 0);
  } else if (value.is_map()) {
    for (const auto& [key, member] : value.as_map()) include(member, std::ssize(key));
  }
  return whole;
}

}  // namespace

std::string ReportQuota::trim(Value& metrics) {
  std::string remark;
  if (metrics.is_map()) trim_within("", 1, metrics, remark);
  return remark;
}

void ReportQuota::trim_within(const std::string& prefix, int depth, Value& metrics, std::string& remark) {
  Value::Map& members = metrics.as_map();
  auto kept_end = members.begin();
  for (Member& member : members) {
    const std::string name = prefix + member.key;
    if (member.value.is_map() && depth < kDeepestMetric && name.size() < kLongestMetricName) {
      trim_within(name + ".", depth + 1, member.value, remark);
    } else if (const std::string limit = admit(name, depth, member.value); !limit.empty()) {
      if (!std::exchange(has_remarked_, true)) {
        remark = fmt::format("ignored the metric {}, and any other past a limit: {}", excerpt(name), limit);
      }
      continue;
    }
    if (&*kept_end != &member) *kept_end = std::move(member);
    ++kept_end;
  }
  members.erase(kept_end, members.end());
}

std::string ReportQuota::admit(const std::string& name, int depth, const Value& value) {
  if (value.is_number() && std::ranges::count(reserved_, name) > 0) {
    latest_bytes_.try_emplace(name);
    return "";
  }
  if (name.size() >= kLongestMetricName) return fmt::format("a name must be shorter than {} bytes", kLongestMetricName);
  const Extent extent = extent_of(value);
  if (depth + extent.depth > kDeepestMetric) return fmt::format("it may be nested {} levels deep", kDeepestMetric);
  const auto known = latest_bytes_.find(name);
  if (known == latest_bytes_.end() && latest_bytes_.size() >= kMostMetrics) {
    return fmt::format("an attempt may report {} names; put a count into 'step', not into the name", kMostMetrics);
  }
  const std::int64_t bytes = std::ssize(name) + extent.bytes;
  const std::int64_t total = all_latest_bytes_ + bytes - (known == latest_bytes_.end() ? 0 : known->second);
  if (total > kMostLatestBytes) {
    return fmt::format("the latest values may take {} together; save large ones in TRIMTAB_TRIAL_DIR",
                       format_bytes(kMostLatestBytes));
  }
  (known == latest_bytes_.end() ? latest_bytes_[name] : known->second) = bytes;
  all_latest_bytes_ = total;
  return "";
}

std::string ReportQuota::flood(std::int64_t file_bytes, Millis age) const {
  const std::int64_t seconds = age / 1000;
  if (lines_ > kFreeLines + (seconds * kLinesASecond)) {
    return fmt::format(
        "it reported too often: an attempt may make {} reports, and {} more for each second that it runs", kFreeLines,
        kLinesASecond);
  }
  if (file_bytes > kFreeBytes + (seconds * kBytesASecond)) {
    return fmt::format(
        "it wrote {} to TRIMTAB_METRICS: an attempt may write {}, and {} more for each second that it runs",
        format_bytes(file_bytes), format_bytes(kFreeBytes), format_bytes(kBytesASecond));
  }
  return "";
}

}  // namespace trimtab::agent
