#include "server/discovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "os/file.h"
#include "pipeline/run_record.h"
#include "session/sources.h"

namespace trimtab::server {
namespace {

// Only the first entries are read, since a folder of data may hold millions.
std::vector<std::string> visible_folders_in(const std::string& folder, std::int64_t most_entries) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end && most_entries-- > 0;
       entry.increment(error)) {
    std::string name = entry->path().filename();
    if (!name.starts_with('.') && !entry->is_symlink(error) && entry->is_directory(error))
      names.push_back(std::move(name));
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::int64_t> numbers_set_aside(const std::string& home) {
  std::vector<std::int64_t> numbers;
  for (const std::string& name : visible_folders_in(home, INT64_MAX)) {
    const auto number = parse_integer(name);
    if (number && is_state_folder(fmt::format("{}/{}", home, *number))) numbers.push_back(*number);
  }
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

}  // namespace

std::vector<Catalog::Entry> experiments_below(const std::string& folder) {
  constexpr int kLevels = 3;
  constexpr std::int64_t kEntriesOfTop = 10'000;
  constexpr std::int64_t kEntriesBelow = 500;
  std::int64_t folders_left = 2000;
  std::vector<Catalog::Entry> found;
  std::vector<Catalog::Entry> parents{{"", folder}};
  for (int level = 0; level < kLevels; ++level) {
    for (const auto& [prefix, parent] : std::exchange(parents, {})) {
      for (const std::string& name : visible_folders_in(parent, level == 0 ? kEntriesOfTop : kEntriesBelow)) {
        if (folders_left-- == 0) return found;
        Catalog::Entry entry{prefix.empty() ? name : fmt::format("{}:{}", prefix, name),
                             fmt::format("{}/{}", parent, name)};
        const bool is_experiment = is_state_folder(entry.state_dir) || is_pipeline_folder(entry.state_dir);
        (is_experiment ? found : parents).push_back(std::move(entry));
      }
    }
  }
  return found;
}

std::vector<Catalog::Entry> with_earlier_results(const std::vector<Catalog::Entry>& entries) {
  std::vector<Catalog::Entry> all;
  for (Catalog::Entry entry : entries) {
    while (std::ranges::count(all, entry.id, &Catalog::Entry::id) > 0) entry.id += ':';
    all.push_back(entry);
    const std::string home = fmt::format("{}/{}", entry.state_dir, kEarlier);
    for (const std::int64_t number : numbers_set_aside(home))
      all.push_back({fmt::format("{}@{}-{}", entry.id, kEarlier, number), fmt::format("{}/{}", home, number)});
  }
  return all;
}

}  // namespace trimtab::server
