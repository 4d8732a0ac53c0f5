#include "executors/slurm/reasons.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "executors/client_calls.h"

namespace trimtab::slurm {
namespace {

// As against the limits on all of a user's or a group's jobs, which make room when others end.
bool is_limit_on_one_job(std::string_view reason) {
  return reason.ends_with("PerJob") || reason.ends_with("PerJobLimit") || reason.ends_with("PerNode") ||
         reason.starts_with("QOSMin");
}

}  // namespace

StartChance start_chance_of(std::string_view reason, bool in_several_partitions) {
  // Some versions join the words of a sentence with underscores.
  std::string words(reason);
  std::ranges::replace(words, '_', ' ');
  const auto is = [reason](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, reason) != names.end();
  };
  if (is({"DependencyNeverSatisfied"})) return StartChance::kNeverStarts;
  if (is({"JobHoldMaxRequeue"}) || mentions(words, {"requeued held"})) return StartChance::kNeedsNewJob;
  if (is({"BadConstraints", "ReservationDeleted", "ReservationInvalid"}) ||
      (words.starts_with("Reservation ") && words.ends_with(" was deleted")))
    return StartChance::kHeldAsUnfit;
  if (is({"InvalidAccount", "InvalidQOS"}) || (reason.starts_with("Assoc") && is_limit_on_one_job(reason)))
    return StartChance::kBreaksLimit;
  const bool breaks_partitions_limit = is({"PartitionTimeLimit", "PartitionNodeLimit", "PartitionConfig",
                                           "MaxMemPerLimit", "AccountNotAllowed", "QOSNotAllowed"}) ||
                                       is_limit_on_one_job(reason) || mentions(words, {"use this partition"});
  return breaks_partitions_limit && !in_several_partitions ? StartChance::kBreaksLimit : StartChance::kStartsInTime;
}

std::string_view meaning_of(std::string_view reason) {
  static constexpr auto kMeanings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"Resources", "it is next, once nodes are free"},
      {"Priority", "other jobs come first"},
      {"BeginTime", "it may not start yet, as for a while after a requeue"},
      {"JobHeldUser", "'scontrol release' lets it start"},
      {"JobHeldAdmin", "an administrator holds it"},
      {"PartitionTimeLimit", "executor.time is more than the partition allows"},
      {"PartitionConfig", "it asks for more than the partition has or allows"},
      {"MaxMemPerLimit", "it asks for more memory than the partition allows"},
      {"BadConstraints", "no node has all that it asks for"},
      {"ReqNodeNotAvail", "nodes are down or reserved; a shorter executor.time may fit before a reservation"},
      {"QOSMin", "it asks for less than its QOS demands"},
      {"QOSNotAllowed", "the partition does not take this executor.qos"},
      {"AccountNotAllowed", "the partition does not take this executor.account"},
      {"QOS", "a limit of its QOS is reached"},
      {"Assoc", "a limit of its account is reached"},
  });
  const auto* found = std::ranges::find_if(kMeanings, [&](const auto& pair) { return reason.starts_with(pair.first); });
  return found == kMeanings.end() ? "" : found->second;
}

}  // namespace trimtab::slurm
