#include <gtest/gtest.h>

#include "agent/process/trial_log.h"
#include "agent/protocol/wire.h"
#include "agent/reporting/metrics_tail.h"
#include "agent/reporting/pattern_reader.h"
#include "core/error.h"
#include "core/json.h"
#include "core/random.h"
#include "os/temp_dir.h"

namespace trimtab::agent {
namespace {

// "!" for a remark, then the report as STEP:METRICS.
std::string brief(const Finding& finding) {
  std::string text = finding.remark.empty() ? "" : "!";
  if (const auto& report = finding.report)
    text += (report->step ? std::to_string(*report->step) + ":" : "") + to_json(report->metrics);
  return text;
}

TEST(ReportLine, KeepsWhatCanBeKeptAndRemarksOnTheRest) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"step": 3, "loss": 0.5, "_mine": 1})", R"(3:{"loss":0.5})"},
      {R"( {"step": 2.0, "e": {"r": 1}} )", R"(2:{"e":{"r":1}})"},
      {R"({"step": 1.5, "a": 1})", R"(!{"a":1})"},
      {R"({"step": -1, "a": 1})", R"(!{"a":1})"},
      {R"({"checkpoint": 5, "a": 1})", R"(!{"a":1})"},
      {R"({"a": 1}{"a": 2})", R"({"a":1}{"a":2})"},
      {R"(50%|## {"a": "}"} done)", R"(!{"a":"}"}!)"},
      {R"({"step": 1, "lo{"step": 2, "loss": 1})", R"(!2:{"loss":1})"},
      {R"({"step": 1, "loss": {"step": 2, "loss": 1})", R"(!2:{"loss":1})"},
      {R"({"eval": {"reward": 12}, "lo)", "!"},
      {"[1, 2]", "!"},
      {std::string(100'000, '{'), "!"},
      {" \r", ""},
  };
  for (const auto& [line, expected] : cases) {
    std::string found;
    for (const Finding& finding : read_report_line(line)) found += brief(finding);
    EXPECT_EQ(found, expected) << line.substr(0, 80);
  }
}

struct Tail {
  explicit Tail(const std::string& path, std::int64_t from = 0)
      : tail(path, from, [this](const Finding& finding, std::int64_t end) {
          seen += brief(finding);
          offset = end;
        }) {}
  void read_all() {
    while (tail.read_some()) {
    }
  }

  std::string seen;
  std::int64_t offset = 0;
  MetricsTail tail;
};

TEST(MetricsTail, ReadsTheSameHoweverTheFileGrowsAndWhereverItIsResumed) {
  const TempDir dir;
  const std::string text = "{\"a\": 1}\n\n{\"a\": 2}{\"a\": 3}\r\njunk{\"a\": 4}\n{\"a\": 5}";
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    os::write_file(dir / "m", text.substr(0, cut));
    Tail first(dir / "m");
    first.read_all();
    const std::string before = first.seen;
    Tail resumed(dir / "m", first.offset);
    os::write_file(dir / "m", text);
    for (Tail* reader : {&first, &resumed}) {
      reader->read_all();
      reader->tail.finish();
    }
    EXPECT_EQ(first.seen, R"({"a":1}{"a":2}{"a":3}!{"a":4}{"a":5})");
    EXPECT_EQ(before + resumed.seen, first.seen);
  }
}

TEST(MetricsTail, SurvivesEndlessLinesAndAnOverwrittenFile) {
  const TempDir dir;
  Tail reader(dir / "m");
  os::write_file(dir / "m", std::string(2'500'000, 'x') + "{\"a\": 1}\n");
  reader.read_all();
  for (const char* report : {"{\"a\": 2}\n", "{\"a\": 3}\n"}) {
    os::write_file(dir / "m", report);
    reader.read_all();
  }
  EXPECT_EQ(reader.seen, R"(!!{"a":1}!{"a":2}!{"a":3})");
}

// metric-midline
TEST(FieldCase, metric_midline) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {" 50%|##  |acc=0.9", R"({"acc":0.9})"},
      {"acc=0.1\racc=0.2\r\n", R"({"acc":0.1}{"acc":0.2})"},
      {"[acc=0.5] final acc=0.9\n", R"({"acc":0.9})"},
      {"acc=0.5acc=0.9\n", R"({"acc":0.9})"},
      {"acc=0.5 top_acc=0.9\n", R"({"acc":0.5})"},
      {"acc=\x1b[1;32m0.75\x1b[0m, loss: nan\n", R"({"acc":0.75,"loss":"NaN"})"},
      {"epoch 3\nacc=1\nepoch 4 loss: 1e-3\n", R"(3:{"acc":1}4:{"loss":0.001})"},
      {"\xff\xfe" + std::string(300'000, '#') + "acc=2\n", R"({"acc":2})"},
      {"acc=high\n", "!"},
  };
  Random random(1);
  for (const auto& [output, expected] : cases) {
    std::string found;
    PatternReader reader({{"acc", R"(acc=(\S+))"}, {"loss", R"(loss: (\S+))"}, {"step", R"(epoch (\d+))"}},
                         [&](const Finding& finding) { found += brief(finding); });
    for (std::size_t at = 0, size = 0; at < output.size(); at += size) {
      size = 1 + (random.bits() % (output.size() / 4));
      reader.feed(Stream::kStdout, output.substr(at, size));
      reader.feed(Stream::kStderr, "bar ");
    }
    reader.finish();
    EXPECT_EQ(found, expected) << output.substr(0, 80);
  }
}

TEST(TrialLog, KeepsHeadAndTailAndCountsTheRest) {
  const TempDir dir;
  TrialLog log(dir / "log", 1000);
  Random random(1);
  std::string all;
  while (all.size() < 20'000) {
    const std::size_t start = all.size();
    for (std::uint64_t lines = 1 + (random.bits() % (all.size() < 1000 ? 9 : 300)); lines > 0; --lines)
      all += std::to_string(all.size()) + "\n";
    log.append(all.substr(start));
    const std::string kept = os::read_file(dir / "log");
    if (all.size() <= 1000) {
      ASSERT_EQ(kept, all);
      continue;
    }
    ASSERT_LE(kept.size(), 1000);
    ASSERT_TRUE(kept.starts_with(all.substr(0, 500) + "\n[trimtab: "));
    const std::string tail = kept.substr(kept.find("]\n") + 2);
    ASSERT_TRUE(tail.size() >= 250 && all.ends_with(tail));
    ASSERT_EQ(std::stoul(kept.substr(511)), all.size() - 500 - tail.size());
  }
}

TEST(Wire, EveryMessageReadsBackAsItWasWritten) {
  const AttemptKey key{.trial = 7, .attempt = 1};
  const Launch launch{{"a", "\xff"},
                      {{"B", "1"}},
                      {{"C", "2"}},
                      "/w",
                      {.project = "/p\xff",
                       .snapshot = "/s",
                       .counts_reads = true,
                       .since = 9,
                       .shared = {"d"},
                       .private_paths = {{"big", true}}},
                      true,
                      Value::map({{"x", 1.0}}),
                      {{"f", "\n"}},
                      {{"m", "."}},
                      {"loss"},
                      {{1, 3}, 9, 2},
                      "1.0.0",
                      4,
                      5,
                      6,
                      7};
  for (const wire::ToAgent& message :
       std::vector<wire::ToAgent>{wire::Hello{.experiment_id = "e", .env = {"A=\xfe"}, .want_gpus = true},
                                  wire::Dismiss{true}, StartAttempt{key, 2, launch}, StopAttempt{key}, Proceed{key, 3},
                                  ReleaseAttempt{key}, DropCheckpoint{"1.0.0"}}) {
    EXPECT_EQ(wire::encode(wire::decode_to_agent(wire::encode(message))), wire::encode(message));
  }
  const HostFacts host{"h", 1.5, 9, {{"0", "them"}}, "note"};
  for (const wire::FromAgent& message : std::vector<wire::FromAgent>{
           Welcome{host, "/home", {key}}, host, wire::Refusal{"no", 28}, AttemptRecord{key, 0, 1, Spawned{4}},
           AttemptRecord{key, 1, 2, Report{3, Value::map({{"a", 0.1}}), SavedCheckpoint{"c", 5}, true}},
           AttemptRecord{key, 2, 3, Remark{"r"}},
           AttemptRecord{key, 3, 4, Exit{Exit::Cause::kDiskFull, 1, "d", "e"}}}) {
    EXPECT_EQ(wire::encode(wire::decode_from_agent(wire::encode(message))), wire::encode(message));
  }
  EXPECT_THROW(wire::decode_to_agent(R"({"type": "start"})"), FormatError);
  EXPECT_THROW(wire::decode_from_agent(R"({"type": "gossip"})"), FormatError);
}

}  // namespace
}  // namespace trimtab::agent
