#pragma once
// The neighbours of a project are the files and folders in the folders above it. Those that trials seem likely to use
// are treated like the project, and the others become links. A wrong guess costs a bounded time, and real_writes.h
// catches writes through the links.
#include <string>

#include "project/listing.h"
#include "project/scan.h"

namespace trimtab::project {

// Adds the folders above the project. `mentions` is further text to scan for names, besides the project's source.
void add_surroundings(Listing& listing, const ScanRules& rules, const std::string& mentions);

// Makes room for a private copy of a path behind the link to an unnamed neighbour. Turns the links on the way to the
// path, and with `and_itself` a link at the path, into folders of the trial's own, whose files are read in place.
void open_unnamed_folders(Listing& listing, const std::string& path, bool and_itself);

}  // namespace trimtab::project
