#include "python/conversion.h"

#include <nanobind/stl/string.h>

#include "core/error.h"
#include "core/text.h"

namespace trimtab {
namespace {

namespace nb = nanobind;

constexpr int kDeepest = 64;

[[noreturn]] void refuse(nb::handle object, const std::string& rule) {
  constexpr std::size_t kShown = 80;
  throw InputError(rule + " (found " + printable(valid_utf8(std::string(nb::repr(object).c_str()).substr(0, kShown))) +
                   ")");
}

std::string text_of(nb::handle object) {
  std::string text;
  if (!nb::try_cast(object, text)) refuse(object, "a name or text must be a str that UTF-8 can encode");
  return text;
}

Value convert(nb::handle object, int depth) {
  if (object.is_none()) return {};
  if (nb::isinstance<nb::bool_>(object)) return object.ptr() == Py_True;
  if (nb::isinstance<nb::float_>(object)) return nb::cast<double>(object);
  if (nb::isinstance<nb::str>(object)) return text_of(object);
  if (nb::isinstance<nb::int_>(object)) {
    std::int64_t number = 0;
    if (nb::try_cast(object, number)) return number;
    std::uint64_t large = 0;
    if (!nb::try_cast(object, large)) refuse(object, "a whole number must fit in 64 bits");
    return Value::whole(large);
  }
  if (depth > kDeepest) throw InputError("a value is nested more than 64 deep, or holds itself");
  if (nb::hasattr(object, "keys")) {
    Value::Map members;
    for (const nb::handle key : object.attr("keys")())
      members.push_back({text_of(key), convert(object[key], depth + 1)});
    return members;
  }
  if (nb::hasattr(object, "tolist")) return convert(object.attr("tolist")(), depth + 1);
  if (PySequence_Check(object.ptr()) != 0 && !nb::isinstance<nb::bytes>(object)) {
    Value::List items;
    for (const nb::handle item : object) items.push_back(convert(item, depth + 1));
    return nb::isinstance<nb::tuple>(object) ? Value::tuple(std::move(items)) : Value(std::move(items));
  }
  if (nb::hasattr(object, "__float__")) return nb::cast<double>(nb::float_(object));
  refuse(object, "a value must be None, a number, text, or a list or dict of those; use a name to stand for it");
}

}  // namespace

Value from_python(nb::handle object) { return convert(object, 0); }

nb::object to_python(const Value& value) {
  switch (value.type()) {
    case Value::Type::kNull: return nb::none();
    case Value::Type::kBool: return nb::bool_(value.as_bool());
    case Value::Type::kInt: return nb::int_(value.as_int());
    case Value::Type::kUnsigned: return nb::int_(static_cast<std::uint64_t>(value.as_whole()));
    case Value::Type::kFloat: return nb::float_(value.as_number());
    case Value::Type::kString: return nb::cast(value.as_string());
    case Value::Type::kTuple:
    case Value::Type::kList: {
      nb::list items;
      for (const Value& item : value.as_list()) items.append(to_python(item));
      if (value.is_tuple()) return nb::tuple(items);
      return items;
    }
    case Value::Type::kMap: break;
  }
  nb::dict members;
  for (const Member& member : value.as_map()) members[nb::cast(member.key)] = to_python(member.value);
  return members;
}

}  // namespace trimtab
