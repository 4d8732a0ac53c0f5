#include "core/text.h"

#include <gtest/gtest.h>

namespace trimtab {
namespace {

TEST(Text, PrintableSpellsOutWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\nb"), "a\\x1b[2J\\nb");
  EXPECT_EQ(printable("größe 学习率"), "größe 学习率");
  for (const char* one_byte_introducer : {"\xc2\x9b", "\x9b"}) {
    EXPECT_EQ(printable(one_byte_introducer).find('\x9b'), std::string::npos);
  }
}

TEST(Text, BrokenUtf8IsReplacedAndTheRestKept) {
  EXPECT_EQ(valid_utf8("ok \xe5\xad"), "ok \ufffd\ufffd");
  EXPECT_EQ(valid_utf8("\xc0\x80é"), "\ufffd\ufffdé");
}

TEST(Text, OnlyAWholeTextIsANumber) {
  EXPECT_EQ(parse_number("1e-5"), 1e-5);
  EXPECT_EQ(parse_integer("-12"), -12);
  for (const char* text : {"", "1e-5x", "1,5", "--1"}) EXPECT_FALSE(parse_number(text)) << text;
  for (const char* text : {"1.5", "99999999999999999999"}) EXPECT_FALSE(parse_integer(text)) << text;
}

TEST(Text, DurationsShowTheirTwoLargestUnits) {
  EXPECT_EQ(format_duration(850), "850ms");
  EXPECT_EQ(format_duration(12'500), "12.5s");
  EXPECT_EQ(format_duration(200'000), "3m20s");
  EXPECT_EQ(format_duration(7'500'000), "2h05m");
}

TEST(Text, OnlyANearMissGetsASuggestion) {
  const std::vector<std::string> keys = {"trials", "concurrency", "time"};
  EXPECT_EQ(closest_word("trails", keys), "trials");
  EXPECT_EQ(closest_word("Concurency", keys), "concurrency");
  EXPECT_EQ(closest_word("optimizer", keys), std::nullopt);
}

}  // namespace
}  // namespace trimtab
