#pragma once
#include <string>

#include "store/journal.h"

namespace trimtab::simulator {

// A real folder for a journal that several controllers open, or that is backed up. The destructor removes it.
class JournalFolder {
 public:
  JournalFolder();
  JournalFolder(const JournalFolder&) = delete;
  JournalFolder& operator=(const JournalFolder&) = delete;
  ~JournalFolder();

  // Takes no lock, like a file system whose locks do not work.
  [[nodiscard]] Journal open() const { return Journal::open_to_write(path_); }
  void back_up(Journal& journal) const;
  // No journal may be open.
  void put_backup_back() const;

 private:
  std::string path_;
};

}  // namespace trimtab::simulator
