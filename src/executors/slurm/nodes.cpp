#include "executors/slurm/nodes.h"

#include "core/text.h"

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

}  // namespace

std::vector<HostFacts> parse_nodes(std::string_view text, bool only_default) {
  constexpr std::int64_t kMebibyte = 1 << 20;
  std::vector<HostFacts> nodes;
  for (const std::string& line : split(text, '\n')) {
    const std::vector<std::string> columns = split(line, '|');
    if (columns.size() != 4 || (only_default && !columns[0].ends_with('*'))) continue;
    HostFacts& node = nodes.emplace_back();
    node.cpus = static_cast<double>(parse_integer(columns[1]).value_or(0));
    node.memory_bytes = parse_integer(columns[2]).value_or(0) * kMebibyte;
    for (const std::string& entry : split(columns[3], ',')) {
      if (const auto gpus = gpus_in(entry)) node.gpus.resize(node.gpus.size() + static_cast<std::size_t>(gpus->count));
    }
  }
  return nodes;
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
