#include "python/data_module.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>
#include <stdexcept>

#include "data/csv_records.h"
#include "data/epoch_plan.h"
#include "data/row_store.h"

namespace trimtab {
namespace {

namespace nb = nanobind;
template <typename Element, std::size_t Dimensions = 1>
using Array = nb::ndarray<Element, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>;

data::Remainder remainder_named(const std::string& name) {
  if (name == "exact") return data::Remainder::kExact;
  if (name == "pad") return data::Remainder::kPad;
  if (name == "drop") return data::Remainder::kDrop;
  throw std::invalid_argument("the remainder is 'exact', 'pad' or 'drop' (found '" + name + "')");
}

nb::list piece_tuples(const std::vector<data::Piece>& pieces) {
  nb::list tuples;
  for (const data::Piece& piece : pieces) tuples.append(nb::make_tuple(piece.block, piece.first, piece.rows));
  return tuples;
}

void bind_plan(nb::module_& module) {
  using data::Division;
  using data::EpochPlan;
  nb::class_<Division>(module, "Division")
      .def("__init__",
           [](Division* self, std::int64_t rows, std::int64_t batch_size, std::int64_t workers,
              const std::string& remainder) {
             new (self) Division(rows, batch_size, workers, remainder_named(remainder));
           })
      .def_prop_ro("steps", &Division::steps)
      .def_prop_ro("dropped", &Division::dropped)
      .def("rows_of", &Division::rows_of)
      .def("padding_of", &Division::padding_of);

  nb::class_<data::Permutation>(module, "Permutation")
      .def("rows_at", [](const data::Permutation& self, std::int64_t position, const Array<std::uint32_t>& rows) {
        self.backward(position, {rows.data(), rows.size()});
      });

  nb::class_<EpochPlan>(module, "EpochPlan")
      .def("__init__",
           [](EpochPlan* self, const Array<const std::int64_t, 2>& sizes, const Division& division, std::int64_t rank,
              bool shuffle, std::uint64_t seed, std::int64_t epoch, std::int64_t window_bytes) {
             static_assert(sizeof(data::Block) == 2 * sizeof(std::int64_t));
             if (sizes.shape(1) != 2) throw std::invalid_argument("each block has a count of rows and one of bytes");
             const std::span blocks(reinterpret_cast<const data::Block*>(sizes.data()), sizes.shape(0));
             new (self) EpochPlan(blocks, division, rank, {shuffle, seed, epoch, window_bytes});
           })
      .def("windows",
           [](const EpochPlan& self) {
             nb::list windows;
             for (const data::Window& each : self.windows())
               windows.append(nb::make_tuple(each.start, each.rows, each.is_padding));
             return windows;
           })
      .def("pieces",
           [](const EpochPlan& self, std::size_t window) { return piece_tuples(self.windows().at(window).pieces); })
      .def("shuffle_of", &EpochPlan::shuffle_of)
      .def("batch", [](const EpochPlan& self, std::int64_t step) { return piece_tuples(self.batch(step)); });
}

// The bytes of contiguous arrays of any type, which is cheaper than an ndarray for each and also takes dates.
class Buffers {
 public:
  Buffers(const nb::list& arrays, int flags) {
    for (const nb::handle array : arrays) {
      Py_buffer& view = views_.emplace_back().view;
      if (PyObject_GetBuffer(array.ptr(), &view, flags) != 0) throw nb::python_error();
      spans_.emplace_back(static_cast<std::byte*>(view.buf), static_cast<std::size_t>(view.len));
    }
  }

  [[nodiscard]] std::span<const data::RowStore::Column> spans() const { return spans_; }

 private:
  struct Held {
    Py_buffer view{};
    ~Held() { PyBuffer_Release(&view); }
  };

  std::deque<Held> views_;
  std::vector<data::RowStore::Column> spans_;
};

void bind_row_store(nb::module_& module) {
  using data::RowStore;
  nb::class_<RowStore>(module, "RowStore")
      .def(
          "__init__",
          [](RowStore* self, const Array<std::uint8_t>& memory, std::vector<std::size_t> widths) {
            new (self) RowStore(std::as_writable_bytes(std::span(memory.data(), memory.size())), std::move(widths));
          },
          nb::keep_alive<1, 2>())
      .def("put",
           [](const RowStore& self, std::size_t first_row, std::size_t rows, const nb::list& columns) {
             const Buffers buffers(columns, PyBUF_SIMPLE);
             const nb::gil_scoped_release release;
             self.put(first_row, rows, buffers.spans());
           })
      .def("get", [](const RowStore& self, const Array<const std::uint32_t>& rows, const nb::list& columns) {
        const Buffers buffers(columns, PyBUF_WRITABLE);
        const nb::gil_scoped_release release;
        self.get({rows.data(), rows.size()}, buffers.spans());
      });
}

}  // namespace

void bind_data(nb::module_& module) {
  bind_plan(module);
  bind_row_store(module);
  module.def("find_record_ends", [](const nb::bytes& text, const std::string& delimiter) {
    const data::RecordEnds ends = data::find_record_ends({text.c_str(), text.size()}, delimiter.at(0));
    return nb::make_tuple(ends.first, ends.last, ends.ends_in_quotes);
  });
}

}  // namespace trimtab
