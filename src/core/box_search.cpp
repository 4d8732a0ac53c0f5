#include "core/box_search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace trimtab {
namespace {

// A continuous range that holds less of its parameter's distribution than this is not split.
constexpr double kNarrowestRange = 1e-12;
constexpr double kSumError = 1e-12;

bool is_finite_number(const Value& value) { return value.is_number() && std::isfinite(value.as_number()); }
bool may_have_value(const OperandBounds& bounds) { return bounds.has_numbers() || bounds.may_be_other; }

}  // namespace

Scale::Scale(const Parameter& parameter)
    : parameter_(&parameter),
      is_ordered_(std::ranges::all_of(parameter.values, is_finite_number)),
      is_discrete_(parameter.count() || (parameter.kind == Parameter::Kind::kNormal && parameter.step > 0)) {
  if (parameter.is_numeric() || !is_ordered_) return;
  by_rank_.resize(parameter.values.size());
  std::iota(by_rank_.begin(), by_rank_.end(), 0.0);
  std::ranges::stable_sort(by_rank_, {}, [&](double option) { return Operand::of(parameter, option).number; });
}

double Scale::place_of(double coordinate) const {
  return by_rank_.empty() ? coordinate
                          : static_cast<double>(std::ranges::find(by_rank_, coordinate) - by_rank_.begin());
}

double Scale::coordinate_at(double place) const {
  return by_rank_.empty() ? place : by_rank_[static_cast<std::size_t>(place)];
}

Scale::Range Scale::range_for(double from, double to) const {
  from = std::max(from, 0.0);
  to = std::min(to, 1.0);
  return {place_for(from), place_for(to), from, to};
}

double Scale::width(const Range& range) const {
  const double share = range.to - range.from;
  if (parameter_->kind != Parameter::Kind::kInt || !is_discrete_ || range.low == range.high) return share;
  return std::max(share, (range.high - range.low) / (std::abs(range.low) + std::abs(range.high)));
}

bool Scale::can_split(const Range& range) const {
  return range.low < range.high && (is_discrete_ || range.to - range.from > kNarrowestRange);
}

std::pair<Scale::Range, Scale::Range> Scale::split(const Range& range) const {
  double edge = (range.from + range.to) / 2;
  double below = std::clamp(place_for(edge), range.low, range.high);
  double above = below;
  if (is_discrete_) {
    const double step = parameter_->is_numeric() ? parameter_->spacing() : 1;
    if (below == range.high) below = parameter_->snap(below - step);
    below = std::clamp(below, range.low, std::nextafter(range.high, range.low));
    above = std::clamp(parameter_->snap(below + step), std::nextafter(below, range.high), range.high);
    edge = std::min(std::max((unit_of(below) + unit_of(above)) / 2, range.from), range.to);
  }
  return {{range.low, below, range.from, edge}, {above, range.high, edge, range.to}};
}

std::optional<double> Scale::count(const Range& range) const {
  if (!parameter_->count()) return std::nullopt;
  if (!parameter_->is_numeric() || range.low == range.high) return range.high - range.low + 1;
  const double step = parameter_->spacing();
  return 1 + (parameter_->rounded ? std::nearbyint(range.high / step) - std::nearbyint(range.low / step)
                                  : std::round((range.high - range.low) / step));
}

OperandBounds Scale::bounds(const Range& range) const {
  const Operand lowest = Operand::of(*parameter_, coordinate_at(range.low));
  if (range.low == range.high) return OperandBounds::of(lowest);
  if (!is_ordered_) return OperandBounds::anything();
  return OperandBounds::between(lowest.number, Operand::of(*parameter_, coordinate_at(range.high)).number);
}

BoxSearch::BoxSearch(const Space& space, const std::vector<Scale>& scales, const TiedParameters& tied, Random& random)
    : space_(space),
      scales_(scales),
      tied_(tied),
      random_(random),
      box_(space.size()),
      places_(space.size()),
      coordinates_(space.size()),
      bounds_(space.size()),
      is_open_(space.size()) {
  for (std::size_t member = 0; const std::size_t index : tied.members)
    box_[index] = tied.ranges.empty() ? scales[index].range_for(0, 1) : tied.ranges[member++];
}

bool BoxSearch::allows(const Point& places) {
  for (const std::size_t index : tied_.members)
    coordinates_[index] = space_.is_active(index, coordinates_) ? scales_[index].coordinate_at(places[index]) : NAN;
  return std::ranges::none_of(required_, [this](std::size_t index) { return std::isnan(coordinates_[index]); }) &&
         std::ranges::all_of(tied_.rules, [this](std::size_t rule) { return space_.meets(rule, coordinates_); });
}

bool BoxSearch::draw() {
  for (const std::size_t index : tied_.members) {
    const auto& [low, high, from, to] = box_[index];
    places_[index] = low == high ? low : std::clamp(scales_[index].place_for(random_.uniform(from, to)), low, high);
  }
  for (const Space::Shares& shares : tied_.shares) {
    draw_shares(shares);
    const std::span<const double> drawn = std::span(places_).subspan(shares.first, shares.count);
    if (std::abs(std::accumulate(drawn.begin(), drawn.end(), 0.0) - 1) > kSumError) return false;
  }
  return allows(places_);
}

// Deals out what the lower ends leave of 1: first at random, and then whatever exceeded an upper end. The draw is
// uniform if none can.
void BoxSearch::draw_shares(const Space::Shares& shares) {
  const std::span<double> drawn = std::span(places_).subspan(shares.first, shares.count);
  const std::span<const Scale::Range> ranges = std::span(box_).subspan(shares.first, shares.count);
  double rest = 1;
  for (const Scale::Range& range : ranges) rest -= range.low;
  double weights = 0;
  for (std::size_t at = 0; at < drawn.size(); ++at)
    weights += drawn[at] = std::min(ranges[at].high - ranges[at].low, rest) * shares.weight_for(random_.uniform());
  const double unit = weights > 0 ? std::max(rest, 0.0) / weights : 0;
  double room = 0;
  for (std::size_t at = 0; at < drawn.size(); ++at) {
    drawn[at] = std::min(ranges[at].low + (drawn[at] * unit), ranges[at].high);
    rest -= drawn[at] - ranges[at].low;
    room += ranges[at].high - drawn[at];
  }
  if (rest < kSumError / 2 || room <= 0) return;
  for (std::size_t at = 0; at < drawn.size(); ++at)
    drawn[at] += (ranges[at].high - drawn[at]) * std::min(rest / room, 1.0);
}

// Narrows each share's bounds to what the others leave it. False if the shares cannot sum to 1.
bool BoxSearch::bound_shares() {
  for (const Space::Shares& shares : tied_.shares) {
    double spare = 1 + kSumError;
    double excess = kSumError - 1;
    for (const Scale::Range& range : std::span(box_).subspan(shares.first, shares.count)) {
      spare -= range.low;
      excess += range.high;
    }
    if (spare < 0 || excess < 0) return false;
    for (std::size_t index = shares.first; index < shares.first + shares.count; ++index) {
      const Scale::Range& range = box_[index];
      bounds_[index] =
          OperandBounds::between(std::max(range.low, range.high - excess), std::min(range.high, range.low + spare));
    }
  }
  return true;
}

void BoxSearch::bound_activity(std::size_t index) {
  bool may_be_active = true;
  bool may_be_inactive = false;
  if (const Expression* when = space_.when_expression(index)) {
    const OperandBounds truth = bounds_of(*when, [this](std::size_t parent) { return bounds_[parent]; });
    may_be_active = truth.may_be_true;
    may_be_inactive = truth.may_be_false || truth.may_be_inactive || truth.may_be_undefined;
  }
  for (const auto& [parent, coordinates] : space_.conditions(index)) {
    const Scale::Range& range = box_[parent];
    const auto is_in_range = [&range, &scale = scales_[parent]](double coordinate) {
      return scale.place_of(coordinate) >= range.low && scale.place_of(coordinate) <= range.high;
    };
    may_be_active = may_be_active && may_have_value(bounds_[parent]) && std::ranges::any_of(coordinates, is_in_range);
    may_be_inactive = may_be_inactive || bounds_[parent].may_be_inactive || range.low < range.high;
  }
  if (!may_be_active) {
    bounds_[index] = OperandBounds::of({});
  } else if (may_be_inactive) {
    bounds_[index].may_be_inactive = true;
    bounds_[index].exact.reset();
  }
}

void BoxSearch::mark_open(std::size_t index) {
  if (is_open_[index] || !may_have_value(bounds_[index])) return;
  is_open_[index] = true;
  if (const Space::Shares* shares = space_.shares_with(index)) {
    for (std::size_t other = shares->first; other < shares->first + shares->count; ++other) is_open_[other] = true;
  }
  if (!bounds_[index].may_be_inactive) return;
  for (const std::size_t parent : space_.parents(index)) mark_open(parent);
}

// With `needs_activity`, whether each parameter is active is an open question too.
BoxSearch::Verdict BoxSearch::judge(bool needs_activity) {
  for (const std::size_t index : tied_.members) {
    bounds_[index] = scales_[index].bounds(box_[index]);
    is_open_[index] = false;
  }
  if (!bound_shares()) return {.may_allow = false};
  for (const std::size_t index : tied_.members) bound_activity(index);

  Verdict verdict;
  for (const std::size_t rule : tied_.rules) {
    const OperandBounds truth = bounds_of(space_.rule(rule), [this](std::size_t index) { return bounds_[index]; });
    if (!truth.may_be_true && !truth.may_be_inactive) return {.may_allow = false};
    if (!truth.may_be_false && !truth.may_be_undefined) continue;
    verdict.chance *= truth.chance;
    for (const std::size_t index : space_.rule(rule).parameters) mark_open(index);
  }
  for (const std::size_t index : needs_activity ? tied_.members : required_) {
    if (!needs_activity && !may_have_value(bounds_[index])) return {.may_allow = false};
    if (!bounds_[index].may_be_inactive || !may_have_value(bounds_[index])) continue;
    for (const std::size_t parent : space_.parents(index)) mark_open(parent);
  }
  double widest = -1;
  for (const std::size_t index : tied_.members) {
    if (!is_open_[index] || !scales_[index].can_split(box_[index])) continue;
    // The random factor decides among ranges of about the same width.
    const double width = scales_[index].width(box_[index]) * random_.uniform(1, 1.5);
    if (width > widest) verdict.to_split = index;
    widest = std::max(widest, width);
  }
  return verdict;
}

void BoxSearch::shave(std::size_t index, bool upper_end) {
  Scale::Range kept = box_[index];
  for (Scale::Range end = kept; scales_[index].can_split(end);) {
    auto [outer, inner] = scales_[index].split(end);
    if (upper_end) std::swap(outer, inner);
    box_[index] = outer;
    end = judge(false).may_allow ? outer : inner;
    kept = upper_end ? Scale::Range{kept.low, end.high, kept.from, end.to}
                     : Scale::Range{end.low, kept.high, end.from, kept.to};
  }
  box_[index] = kept;
}

// A rule such as x <= 0 may hold only at the very end of a range, which no draw hits.
bool BoxSearch::try_corners() {
  for (const auto end : {&Scale::Range::low, &Scale::Range::high}) {
    for (const std::size_t index : tied_.members) {
      if (space_[index].share_of.empty() && !scales_[index].can_split(box_[index])) places_[index] = box_[index].*end;
    }
    if (tied_.shares.empty() && allows(places_)) return true;
  }
  return false;
}

BoxSearch::Outcome BoxSearch::descend(const Verdict& verdict) {
  if (!verdict.may_allow) return Outcome::kNone;
  if (draw()) return Outcome::kFound;
  if (!verdict.to_split) return try_corners() ? Outcome::kFound : Outcome::kNone;
  if (splits_left_ == 0) return Outcome::kGaveUp;
  --splits_left_;

  Scale::Range& range = box_[*verdict.to_split];
  const Scale::Range whole = range;
  auto [first, second] = scales_[*verdict.to_split].split(whole);
  if (random_.chance(0.5)) std::swap(first, second);
  range = first;
  Verdict on_first = judge(false);
  range = second;
  Verdict on_second = judge(false);
  const double bar = is_greedy_ ? 0.5 : random_.uniform();
  if (on_second.chance > bar * (on_first.chance + on_second.chance)) {
    std::swap(first, second);
    std::swap(on_first, on_second);
  }
  range = first;
  Outcome outcome = descend(on_first);
  range = second;
  if (outcome == Outcome::kNone) outcome = descend(on_second);
  range = whole;
  return outcome;
}

BoxSearch::Outcome BoxSearch::find(std::size_t splits, bool is_greedy) {
  splits_left_ = splits;
  is_greedy_ = is_greedy;
  return descend(judge(false));
}

BoxSearch::Outcome BoxSearch::find_with_restarts(std::size_t splits) {
  Outcome outcome = Outcome::kGaveUp;
  for (std::size_t allowed = 64; outcome == Outcome::kGaveUp && allowed <= splits; allowed *= 4) {
    outcome = find(allowed, false);
    if (outcome == Outcome::kGaveUp) outcome = find(allowed, true);
  }
  return outcome;
}

bool BoxSearch::divide(bool needs_activity, const std::function<void()>& visit) {
  const Verdict verdict = judge(needs_activity);
  if (!verdict.to_split) {
    if (verdict.may_allow && draw()) visit();
    return true;
  }
  const std::size_t index = *verdict.to_split;
  if (splits_left_ == 0 || !space_[index].count()) return false;
  --splits_left_;
  const Scale::Range whole = box_[index];
  const auto [first, second] = scales_[index].split(whole);
  box_[index] = first;
  bool is_complete = divide(needs_activity, visit);
  box_[index] = second;
  is_complete = is_complete && divide(needs_activity, visit);
  box_[index] = whole;
  return is_complete;
}

bool BoxSearch::for_each_allowed_box(std::size_t splits, const std::function<void()>& visit) {
  splits_left_ = splits;
  return divide(false, visit);
}

std::optional<double> BoxSearch::count(std::size_t splits) {
  const std::vector<Scale::Range> whole = box_;
  double total = 0;
  const auto add_box = [&] {
    double points = 1;
    for (const std::size_t index : tied_.members) {
      // Boxes that differ only in an inactive parameter hold the same points, so only the lowest of them counts.
      if (std::isnan(coordinates_[index]) && box_[index].low != whole[index].low) return;
      if (!std::isnan(coordinates_[index])) points *= scales_[index].count(box_[index]).value_or(INFINITY);
    }
    total += points;
  };
  splits_left_ = splits;
  return divide(true, add_box) && std::isfinite(total) ? std::optional(total) : std::nullopt;
}

}  // namespace trimtab
