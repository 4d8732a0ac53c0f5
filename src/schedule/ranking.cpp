#include "schedule/ranking.h"

#include <algorithm>

#include "core/error.h"

namespace trimtab::schedule {
namespace {

constexpr std::ptrdiff_t kLargestBlock = 512;

std::ptrdiff_t place_in(const std::vector<TrialScore>& block, TrialScore entry) {
  return std::ranges::lower_bound(block, entry, std::less<>()) - block.begin();
}

}  // namespace

void Ranking::insert(TrialScore entry) {
  if (size_++ == 0) {
    blocks_.push_back({entry});
    return;
  }
  const auto block = blocks_.begin() + static_cast<std::ptrdiff_t>(block_for(entry));
  block->insert(block->begin() + place_in(*block, entry), entry);
  if (std::ssize(*block) <= kLargestBlock) return;
  std::vector<TrialScore> upper_half(block->begin() + (kLargestBlock / 2), block->end());
  block->resize(kLargestBlock / 2);
  blocks_.insert(block + 1, std::move(upper_half));
}

void Ranking::erase(TrialScore entry) {
  require(size_ > 0, "only what is ranked is withdrawn");
  const auto block = blocks_.begin() + static_cast<std::ptrdiff_t>(block_for(entry));
  const auto found = block->begin() + place_in(*block, entry);
  require(found != block->end() && found->trial == entry.trial, "only what is ranked is withdrawn");
  block->erase(found);
  if (block->empty()) blocks_.erase(block);
  --size_;
}

TrialScore Ranking::at(std::int64_t position) const {
  require(position >= 0 && position < size_, "a position lies within the ranking");
  auto block = blocks_.begin();
  for (; position >= std::ssize(*block); ++block) position -= std::ssize(*block);
  return (*block)[static_cast<std::size_t>(position)];
}

std::int64_t Ranking::position_of(TrialScore entry) const {
  if (size_ == 0) return 0;
  const std::size_t block = block_for(entry);
  std::int64_t position = place_in(blocks_[block], entry);
  for (std::size_t earlier = 0; earlier < block; ++earlier) position += std::ssize(blocks_[earlier]);
  return position;
}

std::size_t Ranking::block_for(TrialScore entry) const {
  const auto found = std::partition_point(blocks_.begin(), blocks_.end() - 1,
                                          [entry](const auto& block) { return block.back() < entry; });
  return static_cast<std::size_t>(found - blocks_.begin());
}

}  // namespace trimtab::schedule
