#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "core/box_search.h"

namespace trimtab {

// The points of a space that its rules allow. Each answer follows from the arguments alone. Thread-safe.
class Region {
 public:
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;

  // Rules that together allow no point, as far as a long search can tell. Empty if the region has a point.
  [[nodiscard]] std::vector<std::size_t> conflicting_rules() const;
  // Nullopt if the points have no end, or are too hard to count.
  [[nodiscard]] std::optional<std::uint64_t> count() const;
  // False only if the parameter is inactive at every allowed point.
  [[nodiscard]] bool may_be_active(std::size_t index) const;

  // Draws with the declared distributions, restricted to the region. Where fewer than about one draw in 30,000 is
  // allowed and those cannot be listed, the points are only spread widely. The region must have a point.
  [[nodiscard]] Point sample(Random& random) const;
  // Draws the coordinates that are NaN, so that the others are active and the point is allowed. Nullopt if it cannot.
  [[nodiscard]] std::optional<Point> complete(const Point& given, Random& random) const;
  // False only if `complete` must fail, also when the parameter `index` may have any value from its own to `last`.
  [[nodiscard]] bool may_complete(const Point& given, std::size_t index, double last) const;
  // An allowed point near this one, and so usually on the region's boundary. Parameters that are marked in `fixed` keep
  // their values; without any, there always is such a point.
  [[nodiscard]] std::optional<Point> nearest(const Point& point, Random& random,
                                             const std::vector<bool>& fixed = {}) const;

 private:
  friend class Space;

  // Tied parameters are solved for apart from all others.
  struct Part {
    TiedParameters tied;
    std::vector<Point> examples;  // places of allowed points; none if there is no such point, or no rule
    bool is_thin = false;         // whether allowed points are too rare to be had by drawing again and again
    // For a thin part whose allowed points make up few boxes: the members' ranges in each, and the running total of
    // the boxes' probabilities.
    std::vector<std::vector<Scale::Range>> boxes;
    std::vector<double> cumulative;
  };

  explicit Region(Space space);

  void survey(Part& part) const;
  void shave(Part& part, BoxSearch& search, bool caps_shares) const;
  static void list_boxes(Part& part, BoxSearch& search);
  [[nodiscard]] const Part& part_with(std::size_t index) const { return parts_[part_of_[index]]; }
  [[nodiscard]] BoxSearch search_with(const Part& part, const Point& given, Random& random) const;
  [[nodiscard]] Point places_near(const Part& part, const Point& target, Random& random) const;
  [[nodiscard]] std::optional<Point> allowed_near(const Part& part, const Point& target, const std::vector<bool>& fixed,
                                                  BoxSearch& search, Random& random) const;
  void pull(const Part& part, Point& allowed, const Point& target, BoxSearch& search) const;
  void wander(const Part& part, Point& allowed, BoxSearch& search, Random& random) const;
  void copy_part(const Part& part, const Point& places, Point& point) const;

  Space space_;
  std::vector<Scale> scales_;
  std::vector<Part> parts_;
  std::vector<std::size_t> part_of_;  // for each parameter
};

}  // namespace trimtab
