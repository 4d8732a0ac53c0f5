#pragma once
// A journal's table of checkpoints. Each has its own row, so a commit's cost does not grow with their number.
#include <deque>
#include <span>

#include "core/events.h"
#include "core/experiment.h"
#include "store/database.h"

namespace trimtab::checkpoint_rows {

void create_table(Database& database);
void put_all(Database& database, const Trial& trial);
// Writes the checkpoints that the events have changed. `after` is the experiment with the events applied.
void update(Database& database, std::span<const Event> events, const Experiment& after);

// Both throw FormatError.
void load(Database& database, Trial& trial);
void load(Database& database, std::deque<Trial>& trials);

}  // namespace trimtab::checkpoint_rows
