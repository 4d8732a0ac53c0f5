#pragma once
#include <string>
#include <vector>

#include "core/space.h"

namespace trimtab {

// A search space in NNI's form, {"lr": {"_type": "loguniform", "_value": [1e-5, 0.1]}}, translated to the native one.
//
// A nested choice becomes a choice of its branches' names, and the parameters in it become conditional ones named
// CHOICE.NAME. Where branches give one name different ranges, those are CHOICE.BRANCH.NAME.
class NniSpace {
 public:
  // Whether any parameter has a `_type`.
  static bool is_nni_form(const Value& space);

  // Throws InputError with all that is malformed or has no native equivalent.
  explicit NniSpace(const Value& space);

  // For load_space, which checks the ranges.
  [[nodiscard]] const Value& native() const { return native_; }
  // As NNI gives parameters to a trial: a nested choice is {"_name": BRANCH, ...}.
  [[nodiscard]] Params nest(const Params& flat) const;
  // The inverse. Unknown names are passed on, for Space::complete to refuse.
  [[nodiscard]] Params flatten(const Params& nested) const;

 private:
  struct Entry {
    std::string name;      // in the native space
    std::string key;       // in its own map
    std::string parent;    // the nested choice that holds it; empty at the top
    Value::List branches;  // those of the parent that have it
    bool nested = false;
  };

  void add(Entry entry, const Value& definition);
  void add_branches(const std::string& parent, const Value::List& branches);
  [[nodiscard]] const Entry* find(const std::string& parent, const Value& branch, const std::string& key) const;
  void nest_into(Value& out, const std::string& parent, const Params& flat) const;
  void flatten_into(Params& flat, const std::string& parent, const Value& nested) const;

  std::vector<Entry> entries_;
  Value native_ = Value::map();
  std::vector<std::string> problems_;
};

}  // namespace trimtab
