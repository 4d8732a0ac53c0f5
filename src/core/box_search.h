#pragma once
// Branch and prune: finds or counts the allowed points of a box by halving it, and drops each part in which interval
// arithmetic shows that a rule cannot hold.
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "core/expression_bounds.h"
#include "core/space.h"

namespace trimtab {

// A parameter's values in rising order. A value's place is its coordinate, or for a choice its rank.
class Scale {
 public:
  // The values from one place to another, and the interval of uniform numbers that gives them.
  struct Range {
    double low = 0;
    double high = 0;
    double from = 0;
    double to = 1;
  };

  // Keeps a reference to the parameter.
  explicit Scale(const Parameter& parameter);

  // False for a choice among anything but numbers.
  [[nodiscard]] bool is_ordered() const { return is_ordered_; }
  [[nodiscard]] double place_of(double coordinate) const;
  [[nodiscard]] double coordinate_at(double place) const;
  [[nodiscard]] double place_for(double unit) const { return parameter_->from_unit(unit); }
  [[nodiscard]] double unit_of(double place) const { return parameter_->to_unit(place); }

  [[nodiscard]] Range range_for(double from, double to) const;
  // From 0 to 1. A range of whole numbers is wide if its ends differ by a large factor, since products then vary much.
  [[nodiscard]] double width(const Range& range) const;
  [[nodiscard]] bool can_split(const Range& range) const;
  [[nodiscard]] std::pair<Range, Range> split(const Range& range) const;
  // Nullopt when the values have no end.
  [[nodiscard]] std::optional<double> count(const Range& range) const;
  [[nodiscard]] OperandBounds bounds(const Range& range) const;

 private:
  const Parameter* parameter_;
  bool is_ordered_;
  bool is_discrete_;
  std::vector<double> by_rank_;  // for a choice among numbers, the coordinates from the lowest value up
};

// Parameters that rules, conditions or shares tie to each other, and to no others.
struct TiedParameters {
  std::vector<std::size_t> members;  // parents first
  std::vector<std::size_t> rules;
  std::vector<Space::Shares> shares;
  std::vector<Scale::Range> ranges;  // for each member, a range that holds all its allowed values; or empty
};

// A search among the values of tied parameters. Its points hold places, and have one for inactive members too.
class BoxSearch {
 public:
  enum class Outcome : std::uint8_t { kFound, kNone, kGaveUp };

  // Keeps references to its arguments. The box starts as the members' ranges, or else as the whole space.
  BoxSearch(const Space& space, const std::vector<Scale>& scales, const TiedParameters& tied, Random& random);

  void narrow(std::size_t index, const Scale::Range& range) { box_[index] = range; }
  void fix(std::size_t index, double place) { box_[index] = {place, place, 0, 0}; }
  void require_active(std::size_t index) { required_.push_back(index); }

  [[nodiscard]] const Scale::Range& range(std::size_t index) const { return box_[index]; }
  // The point that was last drawn or found.
  [[nodiscard]] const Point& places() const { return places_; }
  [[nodiscard]] bool allows(const Point& places);
  // Draws a point of the box with the declared distributions, and returns whether it is allowed.
  bool draw();
  // Cuts off the values at one end of a parameter's range that interval arithmetic rules out.
  void shave(std::size_t index, bool upper_end);
  // Halves boxes up to `splits` times. A greedy search takes the more promising half first. Any other draws one, by
  // how promising each is.
  Outcome find(std::size_t splits, bool is_greedy);
  // Restarts such searches with ever more splits, since one unlucky early choice can cost a search all its splits.
  Outcome find_with_restarts(std::size_t splits);
  // Divides the allowed points into boxes, and calls `visit` while each is the search's box. False, with some left out,
  // if that needs more splits, or any split of a parameter with endless values.
  bool for_each_allowed_box(std::size_t splits, const std::function<void()>& visit);
  // Nullopt if the allowed points have no end, or counting them needs more splits.
  std::optional<double> count(std::size_t splits);

 private:
  // What interval arithmetic says of the box.
  struct Verdict {
    bool may_allow = true;
    double chance = 1;
    std::optional<std::size_t> to_split;  // the widest parameter on which an open question depends
  };

  void draw_shares(const Space::Shares& shares);
  [[nodiscard]] bool bound_shares();
  void bound_activity(std::size_t index);
  [[nodiscard]] Verdict judge(bool needs_activity);
  void mark_open(std::size_t index);
  [[nodiscard]] bool try_corners();
  Outcome descend(const Verdict& verdict);
  bool divide(bool needs_activity, const std::function<void()>& visit);

  const Space& space_;
  const std::vector<Scale>& scales_;
  const TiedParameters& tied_;
  Random& random_;
  std::vector<Scale::Range> box_;
  std::vector<std::size_t> required_;
  Point places_;
  Point coordinates_;
  std::vector<OperandBounds> bounds_;  // for each parameter, as of the last verdict
  std::vector<bool> is_open_;          // likewise
  std::size_t splits_left_ = 0;
  bool is_greedy_ = false;
};

}  // namespace trimtab
