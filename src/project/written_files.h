#pragma once
// Moves what a trial has written between its working folder and its own folder. All functions throw os::Error.
#include <optional>
#include <string>
#include <vector>

#include "project/listing.h"

namespace trimtab::project {

class View;

// The outermost paths at which the view in `folder` differs from the listing: new, changed or gone. Does not look into
// `covered` folders. Also gives the other folders their listed permissions back.
std::vector<std::string> differences(const std::string& folder, const Listing& listing,
                                     const std::vector<std::string>& covered = {});

// Moves the files at `paths`, and all files in the hidden overlays' `uppers`, into the trial's folder. Returns whether
// the trial has files.
bool store_written(const std::string& folder, const std::vector<std::string>& paths,
                   const std::vector<std::string>& uppers, const std::string& trial_dir);

// Stores all changes of a view that is not in use, whoever made it. Then removes `folder`, which may be a link to it.
bool store_and_remove(const std::string& folder, const std::string& trial_dir);

// The upper copy of a large file that was written to through an overlay of the view in `folder`, if there is one.
std::optional<std::string> written_version(const std::string& folder, const std::string& path);
// Whether a view has made this link, for instance in place of a large file.
bool is_link_made_by_view(const std::string& place);
// For a file or folder `taken` out of `path` in the view in `folder`: replaces each link that the view made with the
// content that the trial saw behind it. The user's own files are copied, never moved.
void replace_links_made_by_view(const std::string& taken, const std::string& folder, const std::string& path);

bool has_written_files(const std::string& trial_dir);
// Moves a trial's stored files back into a view for its next attempt. The view's overlays must be unmounted.
void put_back_written(const std::string& trial_dir, const View& view);
void remove_written_files(const std::string& trial_dir);

}  // namespace trimtab::project
