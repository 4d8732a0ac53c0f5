#include "project/listing.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "core/text.h"
#include "os/file.h"

namespace trimtab::project {

bool is_within_any(const std::string& path, const std::vector<std::string>& folders, const std::string& base) {
  return std::ranges::any_of(folders,
                             [&](const auto& one) { return os::is_within(path, os::absolute_path(one, base)); });
}

bool contains_any(const std::string& folder, const std::vector<std::string>& paths) {
  return std::ranges::any_of(paths, [&folder](const std::string& path) { return os::is_within(path, folder); });
}

void replace(Listing& listing, const std::string& path, Entry entry) {
  const auto inside = beneath(listing, path);
  listing.erase(inside.begin(), inside.end());
  listing[path] = std::move(entry);
}

// A name may hold any byte but NUL, so NUL ends each of an entry's three parts.
void save(const Listing& listing, const std::string& file) {
  std::string text;
  for (const auto& [path, entry] : listing) {
    text += fmt::format("{} {} {} {} {:d} {} {:d}", static_cast<char>(entry.kind), entry.permissions, entry.bytes,
                        entry.modified_ns, entry.holds_only_data, entry.changed_ns, entry.is_unnamed);
    text.append(1, '\0').append(path).append(1, '\0').append(entry.origin).push_back('\0');
  }
  os::write_file(file, text);
}

Listing load_listing(const std::string& file) {
  constexpr std::size_t kFields = 7;
  const std::vector<std::string> parts = split(os::read_file(file), '\0');
  Listing listing;
  for (std::size_t at = 0; at + 2 < parts.size(); at += 3) {
    const std::vector<std::string> fields = split(parts[at], ' ');
    if (fields.size() != kFields || fields[0].empty()) throw os::Error("read " + file, EIO);
    const auto number = [&fields](std::size_t index) { return parse_integer(fields[index]).value_or(0); };
    listing.emplace_hint(listing.end(), parts[at + 1],
                         Entry{static_cast<Entry::Kind>(fields[0][0]), parts[at + 2], static_cast<unsigned>(number(1)),
                               number(2), number(3), number(4) != 0, number(5), number(6) != 0});
  }
  return listing;
}

void take_snapshot(Listing listing, const std::string& folder) {
  os::make_directories(os::parent_path(folder));
  if (mkdir(folder.c_str(), S_IRWXU) != 0) os::fail("make the folder", folder);
  std::size_t number = 0;
  for (auto item = listing.begin(); item != listing.end();) {
    Entry& entry = item->second;
    try {
      if (entry.kind == Entry::Kind::kCopy) {
        os::copy_tree(entry.origin, child_of(folder, std::to_string(++number)));
        entry.origin = std::to_string(number);
      }
      ++item;
    } catch (const os::Error& error) {
      if (error.code() != ENOENT && !entry.is_unnamed) throw;
      item = listing.erase(item);
    }
  }
  save(listing, folder + "/listing");
}

Listing load_snapshot(const std::string& folder) {
  Listing listing = load_listing(folder + "/listing");
  for (auto& [path, entry] : listing) {
    if (entry.kind == Entry::Kind::kCopy) entry.origin = child_of(folder, entry.origin);
  }
  return listing;
}

}  // namespace trimtab::project
