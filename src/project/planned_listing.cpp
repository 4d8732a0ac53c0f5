#include "project/planned_listing.h"

#include <algorithm>
#include <cerrno>

#include "os/file.h"
#include "project/file_kinds.h"
#include "project/surroundings.h"

namespace trimtab::project {
namespace {

ScanRules rules_of(const FolderPlan& plan) {
  ScanRules rules{project_path(plan)};
  for (const std::string& path : plan.shared) rules.left_out.push_back(os::absolute_path(path, plan.project));
  return rules;
}

// Adds files that were not shipped with the code, such as ignored data, if this host has them at the same path.
void add_unshipped_files(Listing& listing, const FolderPlan& plan) {
  const Listing own = scan_project(plan, os::current_directory());
  for (const auto& [path, entry] : own) {
    const auto shipped = listing.find(path);
    const auto folder = listing.find(folder_of(path));
    if (folder == listing.end() || folder->second.kind != Entry::Kind::kFolder) continue;
    const bool is_missing = shipped == listing.end() || !os::is_within(path, plan.project);
    if (is_missing) {
      listing[path] = entry;
    } else if (entry.kind == Entry::Kind::kCrowdedFolder && shipped->second.holds_only_data) {
      replace(listing, path, entry);
    }
  }
}

void add_shared(Listing& listing, const FolderPlan& plan) {
  const std::string& home = os::is_directory(plan.project) ? plan.project : plan.copy;
  std::vector<std::string> shared = plan.shared;
  // The outermost path comes last, and replaces those within it.
  std::ranges::sort(shared, std::greater());
  for (const std::string& given : shared) {
    const std::string path = os::absolute_path(given, plan.project);
    const std::string real = os::absolute_path(given, home);
    // A program can create a file through a dangling link, but not a folder.
    const bool is_folder = given.ends_with('/') || extension_of(given).empty();
    if (!os::link_info(real)) os::make_directories(is_folder ? real : os::parent_path(real));
    std::string above = folder_of(path);
    while (!listing.contains(above)) above = folder_of(above);
    // Outside the project, a link leads to the real folder anyway.
    if (listing.at(above).kind != Entry::Kind::kFolder && !os::is_within(above, plan.project)) continue;
    if (listing.at(above).kind != Entry::Kind::kFolder)
      throw os::Error("share " + given + ", which lies behind a link", ENOTDIR);
    for (std::string folder = folder_of(path); folder != above; folder = folder_of(folder)) listing[folder] = {};
    replace(listing, path, {Entry::Kind::kLink, real});
  }
}

}  // namespace

Listing scan_project(const FolderPlan& plan, const std::string& state_dir) {
  ScanRules rules = rules_of(plan);
  rules.left_out.push_back(state_dir);
  Listing listing = scan_folder(rules.project, rules);
  if (!plan.in_place) add_surroundings(listing, rules, plan.mentions);
  return listing;
}

Listing planned_listing(const FolderPlan& plan) {
  Listing listing;
  if (!plan.snapshot.empty()) {
    listing = load_snapshot(plan.snapshot);
  } else if (plan.copy.empty()) {
    listing = scan_project(plan, os::current_directory());
  } else {
    listing = scan_folder(plan.copy, rules_of(plan));
    if (!plan.hermetic && !plan.in_place) add_unshipped_files(listing, plan);
  }
  if (plan.in_place) return listing;
  for (const FileChange& change : plan.private_paths)
    open_unnamed_folders(listing, os::absolute_path(change.path, plan.project), !change.created);
  add_shared(listing, plan);
  return listing;
}

}  // namespace trimtab::project
