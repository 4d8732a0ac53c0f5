#pragma once
// Slurm's reasons for a pending job, as its job_state_reason.c spells them.
#include <cstdint>
#include <string_view>

namespace trimtab::slurm {

// Whether a pending job will ever start.
enum class StartChance : std::uint8_t {
  kStartsInTime,
  kNeedsNewJob,  // Slurm holds the job after launches that failed
  kBreaksLimit,  // the job starts only if the site changes a limit or a permission
  kHeldAsUnfit,  // the same, and Slurm does not look at it again
  kNeverStarts,
};

// A job in several partitions shows the reason of only one.
StartChance start_chance_of(std::string_view reason, bool in_several_partitions);

// What a reason means to the user. Empty if it is not known, or speaks for itself.
std::string_view meaning_of(std::string_view reason);

}  // namespace trimtab::slurm
