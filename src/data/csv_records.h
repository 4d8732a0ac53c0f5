#pragma once
#include <cstddef>
#include <string_view>

namespace trimtab::data {

// Where whole records end in a piece of CSV text, so that a file can be cut between records.
struct RecordEnds {
  std::size_t first = 0;  // just past the first line break outside quotes; 0 if there is none
  std::size_t last = 0;   // just past the last line break outside quotes
  bool ends_in_quotes = false;
};

// `text` begins with a CSV record. A quote counts only at the start of a field, so 5" is ordinary text.
RecordEnds find_record_ends(std::string_view text, char delimiter);

}  // namespace trimtab::data
