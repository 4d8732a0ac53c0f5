#pragma once
// NNI's command line. One function for each of its subcommands, which returns the exit code.
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/nnictl/registry.h"

namespace trimtab::nnictl {

// `words` are those after `nnictl`.
int dispatch(std::vector<std::string> words);

int create(const Arguments& arguments);
int resume(const Arguments& arguments);
int view(const Arguments& arguments);
int stop(const Arguments& arguments);

// Copies the trials of an experiment that NNI ran into a trimtab experiment beside it, which has no command until it is
// resumed. `earlier` is the copy that an earlier call made, if any.
Registered take_over(const std::string& folder, std::optional<Registered> earlier);

int save(const Arguments& arguments);
int load(const Arguments& arguments);
int export_results(const Arguments& arguments);

}  // namespace trimtab::nnictl
