#include "data/epoch_plan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "data/csv_records.h"
#include "data/row_store.h"

namespace trimtab::data {
namespace {

TEST(Permutation, IsOneToOneAtEverySize) {
  for (const std::int64_t size : {1, 2, 3, 4, 5, 17, 255, 256, 257, 4095, 4096, 70'001}) {
    const Permutation shuffle(size, 9);
    std::vector<bool> taken(static_cast<std::size_t>(size));
    for (std::int64_t number = 0; number < size; ++number) {
      const std::int64_t image = shuffle.forward(number);
      ASSERT_FALSE(taken.at(static_cast<std::size_t>(image))) << size;
      taken[static_cast<std::size_t>(image)] = true;
      ASSERT_EQ(shuffle.backward(image), number);
    }
  }
}

TEST(Permutation, ARunIsAsItsNumbersOneByOne) {
  for (const Permutation& shuffle : {Permutation(), Permutation(1000, 3), Permutation(70'001, 4)}) {
    std::vector<std::int64_t> forward(997);
    std::vector<std::uint32_t> backward(997);
    shuffle.forward(3, forward);
    shuffle.backward(3, backward);
    for (std::size_t at = 0; at < forward.size(); ++at) {
      ASSERT_EQ(forward[at], shuffle.forward(3 + static_cast<std::int64_t>(at)));
      ASSERT_EQ(backward[at], shuffle.backward(3 + static_cast<std::int64_t>(at)));
    }
  }
}

TEST(Permutation, EveryOrderOfAFewRowsIsAsLikely) {
  for (const auto& [size, orders] : {std::pair{2, 2}, {3, 6}, {4, 24}}) {
    std::map<std::vector<std::int64_t>, int> seen;
    for (int seed = 0; seed < 400 * orders; ++seed) {
      const Permutation shuffle(size, static_cast<std::uint64_t>(seed));
      std::vector<std::int64_t> order(static_cast<std::size_t>(size));
      for (int number = 0; number < size; ++number) order[static_cast<std::size_t>(number)] = shuffle.forward(number);
      ++seen[order];
    }
    EXPECT_EQ(std::ssize(seen), orders);
    for (const auto& [order, count] : seen) EXPECT_NEAR(count, 400, 80);
  }
}

TEST(Permutation, NeighboursShareABatchOnlyByChance) {
  constexpr std::int64_t kRows = 100'000;
  const Permutation shuffle(kRows, 1);
  for (const std::int64_t distance : {1, 256}) {
    int together = 0;
    for (std::int64_t row = distance; row < kRows; ++row) {
      together += shuffle.forward(row) / 1000 == shuffle.forward(row - distance) / 1000 ? 1 : 0;
    }
    EXPECT_NEAR(together, 1000, 150) << distance;
  }
}

TEST(Division, RefusesWhatWouldLeaveAWorkerWithoutABatch) {
  EXPECT_THROW(Division(10, 2, 4, Remainder::kExact), std::invalid_argument);
  EXPECT_THROW(Division(3, 8, 4, Remainder::kExact), std::invalid_argument);
  EXPECT_THROW(Division(10, 3, 4, Remainder::kDrop), std::invalid_argument);
  EXPECT_THROW(Division(0, 1, 1, Remainder::kPad), std::invalid_argument);
  EXPECT_THROW(Division(10, INT64_MAX, 2, Remainder::kPad), std::invalid_argument);
  EXPECT_EQ(Division(3, 8, 4, Remainder::kPad).steps(), 1);
}

// Counts how often each row comes, padding aside, and checks the sizes of the batches on the way.
std::map<std::pair<std::int64_t, std::int64_t>, int> count_rows(std::span<const Block> blocks, const Division& division,
                                                                const Order& order) {
  std::map<std::pair<std::int64_t, std::int64_t>, int> seen;
  for (std::int64_t rank = 0; rank < division.workers(); ++rank) {
    const EpochPlan plan(blocks, division, rank, order);
    std::int64_t position = 0;
    for (std::int64_t step = 0; step < division.steps(); ++step) {
      const std::vector<Piece> batch = plan.batch(step);
      EXPECT_FALSE(batch.empty());
      EXPECT_TRUE(std::ssize(batch) == division.batch_size() || step + 1 == division.steps());
      for (const Piece& row : batch) {
        EXPECT_LT(row.first, blocks[static_cast<std::size_t>(row.block)].rows);
        if (position++ < division.rows_of(rank)) ++seen[{row.block, row.first}];
      }
    }
    EXPECT_EQ(position, division.rows_of(rank) + division.padding_of(rank));
    EXPECT_TRUE(plan.batch(division.steps()).empty());
  }
  return seen;
}

TEST(EpochPlan, GivesEveryRowOnceForAnyBlocksWindowAndWorkers) {
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const auto below = [&random](std::uint64_t limit) { return static_cast<std::int64_t>(random() % limit); };
    std::vector<Block> blocks = {{1, 8}};
    std::int64_t rows = 1;
    for (std::int64_t more = below(10); more > 0; --more) {
      const std::int64_t size = below(3) == 0 ? 0 : below(50);
      blocks.insert(blocks.begin() + below(blocks.size() + 1), {size, size * 8});
      rows += size;
    }
    const std::int64_t batch_size = 1 + below(12);
    const std::int64_t workers = 1 + below(5);
    auto remainder = static_cast<Remainder>(below(3));
    const std::int64_t left = rows % (batch_size * workers);
    if (remainder == Remainder::kDrop ? left == rows : left > 0 && left < workers) remainder = Remainder::kPad;

    const auto seen =
        count_rows(blocks, Division(rows, batch_size, workers, remainder), {below(4) > 0, seed, below(3), below(1200)});
    EXPECT_EQ(std::ssize(seen), remainder == Remainder::kDrop ? rows - left : rows);
    for (const auto& [row, count] : seen) ASSERT_EQ(count, 1);
  }
}

TEST(EpochPlan, OtherRowsAreDroppedInOtherEpochs) {
  const std::vector<Block> one_block = {{25, 200}};
  std::set<std::int64_t> ever_seen;
  for (std::int64_t epoch = 0; epoch < 10; ++epoch) {
    for (const auto& [row, count] : count_rows(one_block, Division(25, 10, 1, Remainder::kDrop), {.epoch = epoch}))
      ever_seen.insert(row.second);
  }
  EXPECT_EQ(ever_seen.size(), 25U);
}

TEST(EpochPlan, ReachesAnyStepOfTenBillionRows) {
  const std::vector<Block> blocks(10'000, {1'000'000, 100'000'000});
  const Division division(10'000'000'000, 4096, 8, Remainder::kExact);
  EXPECT_EQ(division.steps(), 305'176);
  const EpochPlan plan(blocks, division, 7, {.window_bytes = 1'000'000'000});
  std::set<std::int64_t> sources;
  for (const Piece& row : plan.batch(200'000)) sources.insert(row.block);
  EXPECT_GE(sources.size(), 10U);
  EXPECT_GT(*sources.rbegin() - *sources.begin(), 1000);
  EXPECT_EQ(plan.batch(305'175).size(), 3200U);
}

TEST(RowStore, GivesBackWholeRowsInAnyOrder) {
  using Triple = std::array<std::uint16_t, 3>;
  const auto bytes = [](auto& values) { return std::as_writable_bytes(std::span(values)); };
  std::vector<std::byte> memory(1000 * 14);
  const RowStore store(memory, {8, 6});
  for (const std::uint16_t first : {750, 0, 500, 250}) {
    std::vector<double> numbers(250);
    std::vector<Triple> triples(250);
    std::iota(numbers.begin(), numbers.end(), first);
    for (std::size_t row = 0; row < 250; ++row) triples[row].fill(static_cast<std::uint16_t>(first + row));
    store.put(first, 250, std::array{bytes(numbers), bytes(triples)});
  }
  std::vector<std::uint32_t> rows(300);
  for (std::uint32_t at = 0; at < rows.size(); ++at) rows[at] = at * 333 % 1000;
  std::vector<double> numbers(rows.size());
  std::vector<Triple> triples(rows.size());
  store.get(rows, std::array{bytes(numbers), bytes(triples)});
  for (std::size_t at = 0; at < rows.size(); ++at)
    ASSERT_TRUE(numbers[at] == rows[at] && triples[at][2] == rows[at]) << at;
  rows.back() = 1000;
  EXPECT_THROW(store.get(rows, std::array{bytes(numbers), bytes(triples)}), std::out_of_range);
}

TEST(RowStore, TakesAnyMixOfWidths) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    const std::size_t rows = 1 + (random() % 700);
    std::vector<std::size_t> widths(random() % 20);
    for (std::size_t& width : widths)
      width = std::array<std::size_t, 10>{0, 1, 2, 4, 4, 4, 8, 8, 12, 100}[random() % 10];
    std::vector<std::byte> memory((rows + 1) * std::reduce(widths.begin(), widths.end()));
    std::vector<std::vector<std::byte>> given;
    given.reserve(widths.size());
    for (const std::size_t width : widths) given.emplace_back(rows * width);
    std::vector<std::vector<std::byte>> taken = given;
    for (auto& column : given) std::ranges::generate(column, [&random] { return static_cast<std::byte>(random()); });
    std::vector<std::uint32_t> picks(rows);
    std::ranges::generate(picks, [&] { return static_cast<std::uint32_t>(1 + (random() % rows)); });

    const RowStore store(memory, widths);
    store.put(1, rows, std::vector<RowStore::Column>(given.begin(), given.end()));
    store.get(picks, std::vector<RowStore::Column>(taken.begin(), taken.end()));
    for (std::size_t column = 0; column < widths.size(); ++column) {
      const std::size_t width = widths[column];
      for (std::size_t at = 0; at < rows * width; ++at)
        ASSERT_EQ(taken[column][at], given[column][((picks[at / width] - 1) * width) + (at % width)]) << seed;
    }
  }
}

TEST(CsvRecords, OnlyLineBreaksOutsideQuotesEndARecord) {
  const struct {
    const char* text;
    std::size_t last;
    bool ends_in_quotes;
  } cases[] = {{"a,b\nc,d", 4, false},       {"a,\"b\nc\"\nd", 8, false}, {"a\n\"b\"\"\nc", 2, true},
               {"5\" disk\nb\n", 10, false}, {"a;\"b\nc", 5, false},      {"a\r\nb\r", 5, false}};
  for (const auto& each : cases) {
    const RecordEnds ends = find_record_ends(each.text, ',');
    EXPECT_EQ(ends.last, each.last) << each.text;
    EXPECT_EQ(ends.ends_in_quotes, each.ends_in_quotes) << each.text;
  }
}

}  // namespace
}  // namespace trimtab::data
