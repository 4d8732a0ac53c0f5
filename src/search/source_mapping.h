#pragma once
// Places another sweep's values on the axes of this sweep's cube, and says how well they fit.
#include <string>
#include <vector>

#include "core/earlier_sweep.h"
#include "search/cube.h"

namespace trimtab {

// Where a value lies on an axis. A number beyond the bounds gives a position outside [0, 1], and one between two values
// of an ordered choice a position between theirs. NaN for a value that has no place on the axis.
double position_of_value(const Cube& cube, std::size_t axis, const Value& value);

// One row for each of the source's trials, with positions as above.
std::vector<Row> rows_of_source(const Cube& cube, const EarlierSweep& source);

// One phrase for each way in which the source's parameters differ from the space's.
std::vector<std::string> describe_mapping(const Space& space, const EarlierSweep& source);

}  // namespace trimtab
