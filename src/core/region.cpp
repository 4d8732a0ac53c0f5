#include "core/region.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace trimtab {
namespace {

// The effort of each kind of search. The largest takes a few seconds for a handful of parameters.
constexpr std::size_t kSplitsNearby = 64;
constexpr std::size_t kSplitsUsual = std::size_t{1} << 12U;
constexpr std::size_t kSplitsThorough = std::size_t{1} << 21U;
// A part is thin if its survey finds fewer than kExamples allowed points among kSurveyDraws.
constexpr std::size_t kExamples = 8;
constexpr std::size_t kSurveyDraws = 240'000;
constexpr std::size_t kDrawsBeforeSearch = 200;

// The effort of a split grows with the number of parameters, so there are fewer splits for more.
std::size_t thorough_splits(const TiedParameters& tied) {
  return std::max(kSplitsThorough / tied.members.size(), kSplitsUsual);
}

bool draw_until_allowed(BoxSearch& search, std::size_t draws) {
  for (; draws > 0; --draws) {
    if (search.draw()) return true;
  }
  return false;
}

// For each parameter, the first of those that are tied to it.
std::vector<std::size_t> first_tied(const Space& space) {
  std::vector<std::size_t> firsts(space.size());
  std::iota(firsts.begin(), firsts.end(), 0);
  const auto tie = [&firsts](std::size_t one, std::size_t other) {
    const std::size_t kept = std::min(firsts[one], firsts[other]);
    const std::size_t dropped = std::max(firsts[one], firsts[other]);
    if (kept != dropped) std::ranges::replace(firsts, dropped, kept);
  };
  for (std::size_t index = 0; index < space.size(); ++index) {
    for (const std::size_t parent : space.parents(index)) tie(index, parent);
    if (const Space::Shares* shares = space.shares_with(index)) tie(index, shares->first);
  }
  std::vector<bool> is_ruled(space.size());
  for (std::size_t rule = 0; rule < space.rules().size(); ++rule) {
    is_ruled[space.rule(rule).parameters.front()] = true;
    for (const std::size_t index : space.rule(rule).parameters) tie(index, space.rule(rule).parameters.front());
  }
  // Each part has a cost of its own, so the parameters that are tied to nothing share one.
  std::optional<std::size_t> first_loose;
  for (std::size_t index = 0; index < space.size(); ++index) {
    if (is_ruled[index] || std::ranges::count(firsts, firsts[index]) > 1) continue;
    first_loose = first_loose.value_or(index);
    firsts[index] = *first_loose;
  }
  return firsts;
}

}  // namespace

Region::Region(Space space) : space_(std::move(space)), part_of_(space_.size()) {
  const std::vector<std::size_t> firsts = first_tied(space_);
  for (std::size_t index = 0; index < space_.size(); ++index) {
    scales_.emplace_back(space_[index]);
    part_of_[index] = firsts[index] == index ? parts_.size() : part_of_[firsts[index]];
    if (firsts[index] == index) parts_.emplace_back();
  }
  for (const std::size_t index : space_.parents_first()) parts_[part_of_[index]].tied.members.push_back(index);
  for (const Space::Shares& shares : space_.shares()) parts_[part_of_[shares.first]].tied.shares.push_back(shares);
  for (std::size_t rule = 0; rule < space_.rules().size(); ++rule)
    parts_[part_of_[space_.rule(rule).parameters.at(0)]].tied.rules.push_back(rule);
  for (Part& part : parts_) {
    if (!part.tied.rules.empty()) survey(part);
  }
}

void Region::survey(Part& part) const {
  Random random(0);
  BoxSearch search(space_, scales_, part.tied, random);
  if (search.find(kSplitsNearby, true) == BoxSearch::Outcome::kNone) return;
  shave(part, search, false);
  const std::size_t draws = kSurveyDraws / (1 + (part.tied.members.size() / 16));
  for (std::size_t draw = 0; draw < draws && part.examples.size() < kExamples; ++draw) {
    if (search.draw()) part.examples.push_back(search.places());
  }
  part.is_thin = part.examples.size() < kExamples;
  if (part.is_thin) {
    shave(part, search, true);
    list_boxes(part, search);
  }
  while (part.examples.size() < kExamples) {
    const std::size_t splits = part.examples.empty() ? thorough_splits(part.tied) : kSplitsUsual;
    if (search.find_with_restarts(splits) != BoxSearch::Outcome::kFound) break;
    part.examples.push_back(search.places());
  }
}

// Shares are drawn uniformly only while they have no upper ends, so those are cut only with `caps_shares`.
void Region::shave(Part& part, BoxSearch& search, bool caps_shares) const {
  std::vector<bool> is_named(space_.size());
  for (const std::size_t rule : part.tied.rules) {
    for (const std::size_t index : space_.rule(rule).parameters) is_named[index] = true;
  }
  part.tied.ranges.clear();
  for (const std::size_t index : part.tied.members) {
    if (is_named[index]) search.shave(index, false);
    if (is_named[index] && (caps_shares || space_[index].share_of.empty())) search.shave(index, true);
    part.tied.ranges.push_back(search.range(index));
  }
}

void Region::list_boxes(Part& part, BoxSearch& search) {
  constexpr std::size_t kEffort = std::size_t{1} << 18U;
  const bool is_complete = search.for_each_allowed_box(kEffort / part.tied.members.size(), [&] {
    double probability = 1;
    std::vector<Scale::Range>& box = part.boxes.emplace_back();
    for (const std::size_t index : part.tied.members) {
      box.push_back(search.range(index));
      probability *= box.back().to - box.back().from;
    }
    part.cumulative.push_back(probability + (part.cumulative.empty() ? 0 : part.cumulative.back()));
  });
  if (is_complete) return;
  part.boxes = {};
  part.cumulative = {};
}

std::vector<std::size_t> Region::conflicting_rules() const {
  for (const Part& part : parts_) {
    if (part.tied.rules.empty() || !part.examples.empty()) continue;
    // A rule is left out if the others still allow no point.
    TiedParameters fewer = part.tied;
    fewer.ranges.clear();
    Random random(0);
    for (const std::size_t rule : part.tied.rules) {
      TiedParameters without = fewer;
      std::erase(without.rules, rule);
      if (BoxSearch(space_, scales_, without, random).find(kSplitsUsual, true) == BoxSearch::Outcome::kNone)
        fewer = std::move(without);
    }
    return fewer.rules;
  }
  return {};
}

std::optional<std::uint64_t> Region::count() const {
  double points = 1;
  Random random(0);
  for (const Part& part : parts_) {
    const auto own =
        BoxSearch(space_, scales_, part.tied, random).count(kSplitsThorough * 2 / part.tied.members.size());
    if (!own) return std::nullopt;
    points *= *own;
  }
  return points < 0x1p53 ? std::optional(static_cast<std::uint64_t>(points)) : std::nullopt;
}

bool Region::may_be_active(std::size_t index) const {
  Random random(0);
  BoxSearch search(space_, scales_, part_with(index).tied, random);
  search.require_active(index);
  return search.find(kSplitsUsual, true) != BoxSearch::Outcome::kNone;
}

void Region::copy_part(const Part& part, const Point& places, Point& point) const {
  for (const std::size_t index : part.tied.members)
    point[index] = space_.is_active(index, point) ? scales_[index].coordinate_at(places[index]) : NAN;
}

Point Region::sample(Random& random) const {
  Point point(space_.size());
  for (const Part& part : parts_) {
    BoxSearch search(space_, scales_, part.tied, random);
    if (!part.boxes.empty()) {
      const auto drawn = std::ranges::lower_bound(part.cumulative, random.uniform() * part.cumulative.back());
      const std::vector<Scale::Range>& box = part.boxes[static_cast<std::size_t>(drawn - part.cumulative.begin())];
      for (std::size_t member = 0; member < box.size(); ++member) search.narrow(part.tied.members[member], box[member]);
    }
    if ((!part.is_thin || !part.boxes.empty()) && draw_until_allowed(search, kSurveyDraws)) {
      copy_part(part, search.places(), point);
      continue;
    }
    require(!part.examples.empty(), "a space that is sampled has a point");
    const bool is_found = search.find_with_restarts(kSplitsUsual) == BoxSearch::Outcome::kFound;
    Point places = is_found ? search.places() : part.examples[random.below(part.examples.size())];
    wander(part, places, search, random);
    copy_part(part, places, point);
  }
  return point;
}

// A search favours the points that are easy to find. Redrawing one value at a time, where that is allowed, evens this
// out.
void Region::wander(const Part& part, Point& allowed, BoxSearch& search, Random& random) const {
  constexpr int kRounds = 32;
  for (int round = 0; round < kRounds; ++round) {
    for (const std::size_t index : part.tied.members) {
      if (!space_[index].share_of.empty()) continue;
      const double before = std::exchange(allowed[index], scales_[index].place_for(random.uniform()));
      if (!search.allows(allowed)) allowed[index] = before;
    }
  }
}

BoxSearch Region::search_with(const Part& part, const Point& given, Random& random) const {
  BoxSearch search(space_, scales_, part.tied, random);
  for (const std::size_t index : part.tied.members) {
    if (std::isnan(given[index])) continue;
    search.fix(index, scales_[index].place_of(given[index]));
    if (space_[index].is_conditional()) search.require_active(index);
  }
  return search;
}

std::optional<Point> Region::complete(const Point& given, Random& random) const {
  Point point(space_.size());
  for (const Part& part : parts_) {
    BoxSearch search = search_with(part, given, random);
    if (!draw_until_allowed(search, kDrawsBeforeSearch) &&
        search.find_with_restarts(thorough_splits(part.tied)) != BoxSearch::Outcome::kFound)
      return std::nullopt;
    copy_part(part, search.places(), point);
  }
  return point;
}

bool Region::may_complete(const Point& given, std::size_t index, double last) const {
  const Part& part = part_with(index);
  if (part.tied.rules.empty() && part.tied.shares.empty()) return true;
  Random random(0);
  BoxSearch search = search_with(part, given, random);
  const Scale& scale = scales_[index];
  if (last != given[index])
    search.narrow(index, {given[index], last, scale.unit_of(given[index]), scale.unit_of(last)});
  return search.find(kSplitsUsual, true) != BoxSearch::Outcome::kNone;
}

// The target's places, with drawn ones where it is inactive.
Point Region::places_near(const Part& part, const Point& target, Random& random) const {
  Point places(space_.size());
  for (const std::size_t index : part.tied.members) {
    const Scale& scale = scales_[index];
    places[index] = std::isnan(target[index]) ? scale.place_for(random.uniform()) : scale.place_of(target[index]);
  }
  for (const Space::Shares& shares : part.tied.shares) shares.scale(places);
  return places;
}

std::optional<Point> Region::nearest(const Point& point, Random& random, const std::vector<bool>& fixed) const {
  Point moved = point;
  for (const Part& part : parts_) {
    if (std::ranges::all_of(part.tied.rules, [&](std::size_t rule) { return space_.meets(rule, point); })) continue;
    const Point target = places_near(part, point, random);
    BoxSearch search(space_, scales_, part.tied, random);
    std::optional<Point> allowed = allowed_near(part, target, fixed, search, random);
    if (!allowed) return std::nullopt;
    pull(part, *allowed, target, search);
    copy_part(part, *allowed, moved);
  }
  return moved;
}

// Searches ever larger boxes around the target. A category counts as half a range away from any other.
std::optional<Point> Region::allowed_near(const Part& part, const Point& target, const std::vector<bool>& fixed,
                                          BoxSearch& search, Random& random) const {
  constexpr int kRadii = 8;
  const auto is_fixed = [&fixed](std::size_t index) { return !fixed.empty() && fixed[index]; };
  for (int halvings = kRadii - 1; halvings >= 0; --halvings) {
    // The radius varies, so that repeated calls do not always move the same parameter.
    const double radius = std::ldexp(random.uniform(1, 2), -halvings);
    bool is_empty = false;
    for (std::size_t member = 0; const std::size_t index : part.tied.members) {
      const Scale& scale = scales_[index];
      Scale::Range range = part.tied.ranges.at(member++);
      if (is_fixed(index) || (!scale.is_ordered() && halvings > 1)) {
        range = {target[index], target[index], 0, 0};
      } else if (scale.is_ordered()) {
        const double unit = scale.unit_of(target[index]);
        const Scale::Range near = scale.range_for(unit - radius, unit + radius);
        range = {std::max(range.low, near.low), std::min(range.high, near.high), std::max(range.from, near.from),
                 std::min(range.to, near.to)};
      }
      is_empty = is_empty || range.low > range.high;
      search.narrow(index, range);
    }
    if (!is_empty && search.find(kSplitsNearby, true) == BoxSearch::Outcome::kFound) return search.places();
  }
  if (std::ranges::none_of(part.tied.members, is_fixed) && !part.examples.empty())
    return part.examples[random.below(part.examples.size())];
  if (search.find_with_restarts(kSplitsUsual) == BoxSearch::Outcome::kFound) return search.places();
  return std::nullopt;
}

// Moves an allowed point as far towards the target as it stays allowed.
void Region::pull(const Part& part, Point& allowed, const Point& target, BoxSearch& search) const {
  constexpr int kBisections = 12;
  for (const std::size_t index : part.tied.members) {
    if (allowed[index] == target[index] || !space_[index].share_of.empty()) continue;
    const double before = std::exchange(allowed[index], target[index]);
    if (!search.allows(allowed)) allowed[index] = before;
  }
  const Point start = allowed;
  Point between = allowed;
  double reached = 0;
  for (int bisection = 1; bisection <= kBisections; ++bisection) {
    const double share = reached + std::ldexp(1, -bisection);
    for (const std::size_t index : part.tied.members) {
      const Scale& scale = scales_[index];
      if (start[index] != target[index] && scale.is_ordered())
        between[index] = scale.place_for(std::lerp(scale.unit_of(start[index]), scale.unit_of(target[index]), share));
    }
    if (!search.allows(between)) continue;
    allowed = between;
    reached = share;
  }
}

}  // namespace trimtab
