#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/deadline_scope.h"
#include "client/profiler/profiler.h"
#include "nanobind/stl/vector.h"
#include "python/native/bindings.h"
#include "python/native/connection.h"

namespace farhand::internal::python {
namespace {

// The LineFinder for Python. It runs no bytecode, since that could run a signal
// handler, whose exception would have nowhere to go.
class PythonLineFinder {
 public:
  // Frames in the folders `libraries` are skipped.
  explicit PythonLineFinder(std::vector<std::string> libraries)
      : libraries_(std::move(libraries)),
        profiling_thread_(PyThread_get_thread_ident()) {}

  std::string operator()() const {
    PyGILState_STATE gil = PyGILState_UNLOCKED;
    SleepIfEnded([&] { gil = PyGILState_Ensure(); });
    std::string line;
    {
      const nb::error_scope keep_pending_error;
      try {
        line = FindLine();
      } catch (const nb::python_error&) {
        line.clear();
      }
    }
    PyGILState_Release(gil);
    return line;
  }

 private:
  // A thread with no frames, such as that of PyTorch's backward pass, is taken
  // to work for the thread that began the profile.
  nb::object InnermostFrame() const {
    if (PyFrameObject* const own = PyEval_GetFrame())
      return nb::borrow(reinterpret_cast<PyObject*>(own));
    const nb::handle current_frames = PySys_GetObject("_current_frames");
    if (!current_frames.is_valid()) return nb::none();
    return current_frames().attr("get")(profiling_thread_);
  }

  std::string FindLine() const {
    for (nb::object frame = InnermostFrame(); !frame.is_none();
         frame = frame.attr("f_back")) {
      const nb::object name = frame.attr("f_code").attr("co_filename");
      const nb::object encoded =
          nb::steal(PyUnicode_EncodeFSDefault(name.ptr()));
      if (!encoded.is_valid()) throw nb::python_error();
      const std::string_view file = PyBytes_AsString(encoded.ptr());
      if (std::ranges::none_of(libraries_, [&](const std::string& folder) {
            return absl::StartsWith(file, folder);
          })) {
        return absl::StrCat(file, ":",
                            PyFrame_GetLineNumber(
                                reinterpret_cast<PyFrameObject*>(frame.ptr())));
      }
    }
    return "";
  }

  std::vector<std::string> libraries_;
  uint64_t profiling_thread_;
};

// What farhand._profile uses of a Profiler.
class PythonProfiler {
 public:
  PythonProfiler(const Connection& connection,
                 const std::vector<nb::bytes>& libraries) {
    std::vector<std::string> folders;
    folders.reserve(libraries.size());
    for (const nb::bytes& folder : libraries)
      folders.emplace_back(folder.c_str(), folder.size());
    const PythonLineFinder finder(std::move(folders));
    *profiler_ = OrRaise(Waiter().RunLong(
        [&] { return Profiler::Start(*connection.session, finder); }));
  }

  void Drain(double timeout) {
    Waiter().RunLong([&] {
      (*profiler_)->Drain(DeadlineAfter(absl::Seconds(timeout)));
      return true;
    });
  }

  void Finish(int fd) {
    // The summary is kept even if a signal handler raises meanwhile.
    const absl::Status written = Waiter().RunLong([&] {
      Profiler::Result result = (*profiler_)->Finish(fd);
      summary_ = std::move(result.summary);
      return result.written;
    });
    if (!written.ok()) Raise(PyExc_OSError, written.message());
  }

  // Drops the profile, and returns its summary if it was finished.
  nb::bytes Close() {
    if (!IsForkedChild()) profiler_->reset();
    return nb::bytes(summary_.data(), summary_.size());
  }

 private:
  ParentOnly<std::unique_ptr<Profiler>> profiler_;
  std::string summary_;
};

}  // namespace

void BindProfile(nb::module_& module) {
  module.attr("profile_short_wait") =
      absl::ToDoubleSeconds(Profiler::kShortWait);
  nb::class_<PythonProfiler>(module, "Profiler", nb::is_final())
      .def(nb::init<const Connection&, const std::vector<nb::bytes>&>())
      .def("drain", &PythonProfiler::Drain)
      .def("finish", &PythonProfiler::Finish)
      .def("close", &PythonProfiler::Close);
}

}  // namespace farhand::internal::python
