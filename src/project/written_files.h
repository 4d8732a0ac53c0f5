#pragma once
// Moves what a trial has written between its working folder and its own folder. All functions throw os::Error.
#include <optional>
#include <string>
#include <vector>

#include "project/listing.h"

namespace trimtab::project {

class View;

// The outermost paths at which the view in `folder` is not as listed: new, changed or gone. It does not look into
// `covered` folders. The other folders get their listed permissions back.
std::vector<std::string> differences(const std::string& folder, const Listing& listing,
                                     const std::vector<std::string>& covered = {});

// Moves what lies at those paths into the trial's folder, and so all in the view's hidden overlays that are `uppers`.
// Returns whether anything was worth keeping.
bool store_written(const std::string& folder, const std::vector<std::string>& paths,
                   const std::vector<std::string>& uppers, const std::string& trial_dir);

// The same for a view that is not in use, whoever made it. Then it removes `folder`, which may be a link to the view.
bool store_and_remove(const std::string& folder, const std::string& trial_dir);

// Where a large file lies that was written to through an overlay of the view in `folder`.
std::optional<std::string> written_version(const std::string& folder, const std::string& path);
// Whether a view has made this link, in place of a large file for instance.
bool is_views_link(const std::string& place);
// For a file or a folder that was `taken` from `path` in the view in `folder`: puts in the place of each such link what
// the trial found behind it. The user's own files are copied, never moved.
void replace_views_links(const std::string& taken, const std::string& folder, const std::string& path);

bool has_written_files(const std::string& trial_dir);
// Moves them back into a view without overlays on it, for the trial's next attempt.
void put_back_written(const std::string& trial_dir, const View& view);
void remove_written_files(const std::string& trial_dir);

}  // namespace trimtab::project
