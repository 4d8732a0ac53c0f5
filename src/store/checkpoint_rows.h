#pragma once
// A journal's table of checkpoints. They have rows of their own, so that a commit costs no more with more of them.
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
