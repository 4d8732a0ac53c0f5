#include "simulator/journal_folder.h"

#include <unistd.h>

#include "os/file.h"
#include "store/state_folder.h"

namespace trimtab::simulator {

// A file system in memory is preferred, since syncs cost nothing there.
JournalFolder::JournalFolder()
    : path_((access("/dev/shm", W_OK) == 0 ? "/dev/shm/trimtab-" : "/tmp/trimtab-") + new_experiment_id()) {
  os::make_directories(path_ + "/backup");
}

JournalFolder::~JournalFolder() { os::remove_tree(path_); }

void JournalFolder::back_up(Journal& journal) const {
  os::remove_tree(journal_path(path_ + "/backup"));
  journal.copy_to(path_ + "/backup");
}

void JournalFolder::put_backup_back() const { os::rename_path(journal_path(path_ + "/backup"), journal_path(path_)); }

}  // namespace trimtab::simulator
