#include "core/unicode.h"

#include <gtest/gtest.h>

namespace trimtab {
namespace {

TEST(DisplayWidth, CountsTheColumnsThatATerminalUses) {
  EXPECT_EQ(display_width(""), 0U);
  EXPECT_EQ(display_width("caf\u00e9…"), 5U);
  EXPECT_EQ(display_width("cafe\u0301"), 4U);
  EXPECT_EQ(display_width("学習率"), 6U);
  EXPECT_EQ(display_width("\uff71"), 1U);  // a katakana of half width
  EXPECT_EQ(display_width("\u2705\U0001f680"), 4U);
  EXPECT_EQ(display_width("a\xff\xe5"), 3U);
}

TEST(DisplayWidth, APrefixEndsAfterAWholeCharacterAndItsMarks) {
  EXPECT_EQ(prefix_of_width("学習率", 5), "学習");
  EXPECT_EQ(prefix_of_width("e\u0301x", 1), "e\u0301");
  EXPECT_EQ(prefix_of_width("ab", 2), "ab");
  EXPECT_EQ(prefix_of_width("ab", 0), "");
}

}  // namespace
}  // namespace trimtab
