#include "executors/slurm/nodes.h"

#include <algorithm>

#include "core/json.h"
#include "core/text.h"
#include "executors/slurm/options.h"

namespace trimtab::slurm {
namespace {

// "gpu", "gpu:2", "gpu:a100" or "gpu:a100:2", in sinfo with the sockets after it, as in "(S:0-1)".
struct GpuRequest {
  std::string kind;
  std::int64_t count = 1;
};

std::optional<GpuRequest> gpus_in(std::string_view entry) {
  entry = entry.substr(0, entry.find('('));
  if (entry != "gpu" && !entry.starts_with("gpu:")) return std::nullopt;
  const std::size_t colon = entry.rfind(':');
  const auto count = parse_integer(entry.substr(colon + 1));
  return GpuRequest{std::string(count ? entry.substr(0, colon) : entry), count.value_or(1)};
}

// What the options ask for each worker.
std::optional<GpuRequest> gpus_asked_for(const Value& options) {
  if (const auto each = user_flag(options, "--gpus-per-task"))
    return gpus_in("gpu:" + each->substr(0, each->find(',')));
  for (const std::string& entry : split(options["gres"].string_or_empty(), ',')) {
    if (auto gpus = gpus_in(entry)) return gpus;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> partition_in(const Value& options) {
  if (auto own = user_flag(options, "--partition")) return own;
  if (!options["partition"].is_null()) return to_text(options["partition"]);
  return os::environment_variable("SBATCH_PARTITION");
}

void describe_nodes(std::string_view sinfo_output, const Value& options, ExecutorInfo& terms) {
  constexpr std::int64_t kMebibyte = 1 << 20;
  constexpr std::int64_t kMostAlike = 10'000;
  const GpuRequest asked = gpus_asked_for(options).value_or(GpuRequest{"gpu", 0});
  terms.from_options = {
      .gpus = static_cast<double>(asked.count),
      .cpus = static_cast<double>(parse_integer(user_flag(options, "--cpus-per-task").value_or("")).value_or(0))};
  const bool only_default = !partition_in(options);
  for (const std::string& line : split(sinfo_output, '\n')) {
    const std::vector<std::string> columns = split(line, '|');
    if (columns.size() != 5 || (only_default && !columns[0].ends_with('*'))) continue;
    HostFacts node{.cpus = static_cast<double>(parse_integer(columns[1]).value_or(0)),
                   .memory_bytes = parse_integer(columns[2]).value_or(0) * kMebibyte};
    for (const std::string& entry : split(columns[3], ',')) {
      if (const auto gpus = gpus_in(entry); gpus && (asked.kind == "gpu" || asked.kind == gpus->kind))
        node.gpus.resize(node.gpus.size() + static_cast<std::size_t>(gpus->count));
    }
    const auto alike = std::clamp<std::int64_t>(parse_integer(columns[4]).value_or(1), 0, kMostAlike);
    terms.nodes.insert(terms.nodes.end(), static_cast<std::size_t>(alike), node);
  }
}

std::string gres_for(std::int64_t workers, std::string_view for_one) {
  std::vector<std::string> entries = split(for_one, ',');
  for (std::string& entry : entries) {
    if (const auto gpus = gpus_in(entry); gpus && workers > 1)
      entry = gpus->kind + ":" + std::to_string(gpus->count * workers);
  }
  return join(entries, ",");
}

}  // namespace trimtab::slurm
