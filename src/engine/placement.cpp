#include "engine/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/host_messages.h"

namespace trimtab {
namespace {

double share_of_each_gpu(const Resources& resources) { return std::min(resources.gpus, 1.0); }
std::size_t gpus_needed(const Resources& resources) { return static_cast<std::size_t>(std::ceil(resources.gpus)); }

double load_of(const Gpu& gpu, const Occupancy& used) {
  const auto entry = used.gpu_shares.find(gpu.id);
  return entry == used.gpu_shares.end() ? 0 : entry->second;
}

// Keeps rounding errors from adding up, and equal loads equal.
double round_off(double amount) { return std::round(amount * 1e12) / 1e12; }

PlacementResult find_gpus(const HostFacts& host, const Resources& wanted, const Occupancy& used) {
  std::vector<std::pair<double, std::size_t>> open;  // load, index
  std::vector<std::string> taken_by_others;
  for (std::size_t index = 0; index < host.gpus.size(); ++index) {
    const Gpu& gpu = host.gpus[index];
    const double load = load_of(gpu, used);
    if (load + share_of_each_gpu(wanted) > 1 + kResourceTolerance) continue;
    if (gpu.used_by.empty()) {
      open.emplace_back(load, index);
    } else {
      taken_by_others.push_back(fmt::format("GPU {} is used by {}", gpu.id, gpu.used_by));
    }
  }
  const std::size_t needed = gpus_needed(wanted);
  if (open.size() >= needed) {
    std::ranges::sort(open);
    open.resize(needed);
    Placement placement{.host = host.name, .resources = wanted};
    for (const auto& [load, index] : open) placement.gpus.push_back(host.gpus[index].id);
    return {.by_rank = {std::move(placement)}};
  }
  const std::string what = needed == 1 ? "a GPU" : fmt::format("{} GPUs", needed);
  if (open.size() + taken_by_others.size() >= needed) {
    return {.obstacle = fmt::format("waiting for {}: {}. End that, or set executor.use_busy_gpus: true to share", what,
                                    join(taken_by_others, "; ")),
            .is_external = true,
            .kind = WaitKind::kBusyGpu};
  }
  return {.obstacle =
              fmt::format("waiting for {}: this sweep's trials hold the usable ones of {}, until one of them ends",
                          what, count_of(std::ssize(host.gpus), "GPU"))};
}

}  // namespace

void Occupancy::change(const Placement& placement, int sign) {
  workers += sign;
  cpus = round_off(cpus + (sign * placement.resources.cpus));
  memory_bytes += sign * placement.resources.memory_bytes;
  for (const std::string& id : placement.gpus) {
    gpu_shares[id] = round_off(gpu_shares[id] + (sign * share_of_each_gpu(placement.resources)));
  }
}

PlacementResult find_room(const HostFacts& host, const Resources& wanted, const Occupancy& used) {
  if (auto never = never_fits(host, wanted)) return {.obstacle = std::move(*never), .is_external = true};
  if (wanted.cpus > 0 && used.cpus + wanted.cpus > host.cpus + kResourceTolerance) {
    return {.obstacle = fmt::format("waiting for CPUs: it needs {}, and running trials hold {} of {} until one ends",
                                    format_number(wanted.cpus), format_number(used.cpus), format_number(host.cpus))};
  }
  if (wanted.memory_bytes > 0 && used.memory_bytes + wanted.memory_bytes > host.memory_bytes) {
    return {.obstacle = fmt::format("waiting for memory: it needs {}, and running trials hold {} of {} until one ends",
                                    format_bytes(wanted.memory_bytes), format_bytes(used.memory_bytes),
                                    format_bytes(host.memory_bytes))};
  }
  return find_gpus(host, wanted, used);
}

std::optional<std::string> never_fits(const HostFacts& host, const Resources& wanted) {
  if (gpus_needed(wanted) > host.gpus.size()) {
    return fmt::format("resources.gpus is {}, but {} has {}{}", format_number(wanted.gpus), host.name,
                       host.gpus.empty() ? "no GPU" : count_of(std::ssize(host.gpus), "GPU"),
                       host.gpu_note.empty() ? "" : " (" + host.gpu_note + ")");
  }
  if (wanted.cpus > host.cpus + kResourceTolerance) {
    return fmt::format("resources.cpus is {}, but {} has {} CPUs (executor.cpus overrides that count)",
                       format_number(wanted.cpus), host.name, format_number(host.cpus));
  }
  if (wanted.memory_bytes > host.memory_bytes) {
    return fmt::format("resources.memory is {}, but {} has {}", format_bytes(wanted.memory_bytes), host.name,
                       format_bytes(host.memory_bytes));
  }
  return std::nullopt;
}

std::optional<std::int64_t> capacity(const HostFacts& host, const Resources& wanted) {
  std::optional<std::int64_t> most;
  const auto limit = [&most](double available, double each) {
    if (each <= 0) return;
    const auto fitting = static_cast<std::int64_t>(std::clamp((available / each) + kResourceTolerance, 1.0, 1e9));
    most = std::min(most.value_or(fitting), fitting);
  };
  limit(static_cast<double>(host.gpus.size()) * workers_per_gpu(wanted), std::ceil(wanted.gpus));
  limit(host.cpus, wanted.cpus);
  limit(static_cast<double>(host.memory_bytes), static_cast<double>(wanted.memory_bytes));
  return most;
}

}  // namespace trimtab
