// trimtab._native. python/trimtab/_native.pyi describes it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <functional>
#include <mutex>

#include "config/load.h"
#include "core/error.h"
#include "core/front_end.h"
#include "core/ranking.h"
#include "os/error.h"
#include "python/conversion.h"
#include "python/data_module.h"
#include "search/searcher.h"
#include "session/study.h"

namespace trimtab {
namespace {

namespace nb = nanobind;

// Lets any thread use an object, one at a time, while Python's other threads run on.
template <typename Object>
class Shared {
 public:
  explicit Shared(nb::handle settings) {
    const Value converted = from_python(settings);
    const nb::gil_scoped_release release;
    object_ = std::make_unique<Object>(converted);
  }

  template <typename Method, typename... Arguments>
  nb::object call(Method method, const Arguments&... arguments) {
    Value result;
    {
      const nb::gil_scoped_release release;
      const std::scoped_lock lock(mutex_);
      if constexpr (std::is_void_v<std::invoke_result_t<Method, Object&, Arguments...>>) {
        std::invoke(method, *object_, arguments...);
      } else {
        result = std::invoke(method, *object_, arguments...);
      }
    }
    return to_python(result);
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<Object> object_;
};

// A searcher alone, for a caller that keeps the trials itself.
class BareSearcher {
 public:
  explicit BareSearcher(const Value& settings) {
    const SearchProblem problem{.space = load_space(settings.at("space")),
                                .objectives = static_cast<std::size_t>(settings.at("objectives").as_int()),
                                .constraints = static_cast<std::size_t>(settings.at("constraints").as_int()),
                                .seed = static_cast<std::uint64_t>(settings.at("seed").as_int())};
    searcher_ =
        make_searcher(load_component(settings.at("search"), "search", searcher_schemas(), problem.space), problem);
  }

  void observe(const Value& trial) {
    const auto state = trial_state_named(trial.at("state").as_string());
    if (!state) throw InputError("there is no trial state '" + trial["state"].as_string() + "'");
    Observation observation{.id = trial.at("id").as_int(), .params = trial.at("params"), .status = status_of(*state)};
    for (const Value& loss : trial["losses"].items()) observation.losses.push_back(loss.as_number());
    for (const Value& violation : trial["violations"].items()) observation.violations.push_back(violation.as_number());
    searcher_->observe(observation);
  }

  Value suggest(TrialId id) { return searcher_->suggest(id); }

 private:
  std::unique_ptr<Searcher> searcher_;
};

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const FormatError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const StorageError& error) {
    PyErr_SetString(PyExc_OSError, error.what());
  } catch (const os::Error& error) {
    PyErr_SetString(PyExc_OSError, error.what());
  }
}

void bind_study(nb::module_& module) {
  module.def("check_value", [](nb::handle value) { from_python(value); });
  using Self = Shared<Study>;
  nb::class_<Self>(module, "Study")
      .def(nb::init<nb::handle>())
      .def("ask", [](Self& self) { return self.call(&Study::ask); })
      .def("report",
           [](Self& self, nb::handle which, std::int64_t step, nb::handle metrics) {
             return self.call(&Study::report, from_python(which), step, from_python(metrics));
           })
      .def("tell", [](Self& self, nb::handle which,
                      nb::handle metrics) { return self.call(&Study::tell, from_python(which), from_python(metrics)); })
      .def("fail",
           [](Self& self, nb::handle which, const std::string& reason) {
             return self.call(&Study::abandon, from_python(which), TrialState::kFailed, reason);
           })
      .def("cancel",
           [](Self& self, nb::handle which, const std::string& reason) {
             return self.call(&Study::abandon, from_python(which), TrialState::kCanceled, reason);
           })
      .def(
          "confirm",
          [](Self& self, nb::handle runs, const std::string& parameter) {
            return self.call(&Study::confirm, from_python(runs), parameter);
          },
          nb::arg().none(), nb::arg())
      .def("is_racing", [](Self& self) { return self.call(&Study::is_racing); })
      .def("add", [](Self& self, nb::handle params,
                     nb::handle metrics) { return self.call(&Study::add, from_python(params), from_python(metrics)); })
      .def("close", [](Self& self) { return self.call(&Study::close); })
      .def("trial", [](Self& self, TrialId id) { return self.call(&Study::trial, id); })
      .def("trials", [](Self& self) { return self.call(&Study::trials); })
      .def("best", [](Self& self) { return self.call(&Study::best); })
      .def("pareto", [](Self& self) { return self.call(&Study::pareto); })
      .def("importance", [](Self& self, std::size_t objective) { return self.call(&Study::importance, objective); })
      .def("verdict", [](Self& self) { return self.call(&Study::verdict); })
      .def("priors", [](Self& self) { return self.call(&Study::priors); })
      .def("sources_warning", [](Self& self) { return self.call(&Study::sources_warning); })
      .def("searcher", [](Self& self) { return self.call(&Study::searcher); });
}

void bind_searcher(nb::module_& module) {
  using Self = Shared<BareSearcher>;
  nb::class_<Self>(module, "Searcher")
      .def(nb::init<nb::handle>())
      .def("observe",
           [](Self& self, nb::handle trial) { return self.call(&BareSearcher::observe, from_python(trial)); })
      .def("suggest", [](Self& self, TrialId id) { return self.call(&BareSearcher::suggest, id); });
}

}  // namespace
}  // namespace trimtab

NB_MODULE(_native, module) {
  // A study that a daemon thread or a traceback still holds at exit is no leak.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(trimtab::translate);
  trimtab::set_front_end(trimtab::FrontEnd::kPython);
  trimtab::bind_study(module);
  trimtab::bind_searcher(module);
  trimtab::bind_data(module);
}
