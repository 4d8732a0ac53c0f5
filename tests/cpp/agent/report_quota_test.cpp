#include "agent/reporting/report_quota.h"

#include <gtest/gtest.h>

#include "core/json.h"

namespace trimtab::agent {
namespace {

TEST(ReportQuota, TakesOutOnlyWhatIsPastALimitAndSaysSoOnce) {
  Value deep = 1;
  for (int level = 0; level < 32; ++level) deep = Value::List{deep};
  const std::vector<std::pair<Member, std::string>> cases = {
      {{"deep", deep}, "nested 32 levels"},
      {{std::string(1000, 'n'), 1}, "shorter than 1000 bytes"},
      {{"large", std::string(5 << 20, 'x')}, "4 MB together"},
  };
  for (const auto& [metric, limit] : cases) {
    ReportQuota quota;
    for (const bool is_first : {true, false}) {
      Value metrics = Value::map({{"a", 1}, metric, {"b", Value::map({metric, {"c", 2}})}});
      EXPECT_EQ(quota.trim(metrics).find(limit) != std::string::npos, is_first) << limit;
      EXPECT_EQ(to_json(metrics), R"({"a":1,"b":{"c":2}})");
    }
  }
}

TEST(ReportQuota, CountsEachMetricsLatestValueAlone) {
  ReportQuota quota;
  for (int report = 0; report < 10; ++report) {
    Value metrics = Value::map({{"sample", std::string(1 << 20, 'x')}});
    EXPECT_EQ(quota.trim(metrics), "");
  }
}

TEST(ReportQuota, GrowsWithTheAttemptsAge) {
  ReportQuota quota;
  EXPECT_EQ(quota.flood(256 << 20, 0), "");
  EXPECT_NE(quota.flood(257 << 20, 999), "");
  EXPECT_EQ(quota.flood(257 << 20, 1000), "");
  for (int line = 0; line < 2'000'000; ++line) quota.count_line();
  EXPECT_EQ(quota.flood(0, 0), "");
  quota.count_line();
  EXPECT_TRUE(quota.flood(0, 0).starts_with("it reported too often"));
  EXPECT_EQ(quota.flood(0, 1000), "");
}

}  // namespace
}  // namespace trimtab::agent
