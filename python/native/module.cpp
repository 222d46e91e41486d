// ulplab._core. Its arguments and results are JSON text; python/ulplab/_core.pyi describes them.
#include <atomic>

#include <pthread.h>

#include "cli/progress_line.hpp"
#include "cli/run.hpp"
#include "experiments/judge/operation.hpp"
#include "lab/files.hpp"
#include "lab/number_text.hpp"
#include "python/native/dlpack.hpp"
#include "python/native/saving.hpp"
#include "report/record_text.hpp"
#include "report/views.hpp"

namespace ulplab::python {
namespace {

// OpenMP's threads do not survive a fork, and a child would wait for them for ever.
std::atomic<bool> forked = false;

// For a fork before this module was loaded. The seventh field after the name has the kernel's PF_FORKNOEXEC.
bool was_forked() {
  const std::string status = file_bytes("/proc/self/stat");
  const auto fields = split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
  return fields.size() > 7 && (parse_count("flags", fields[7]) & 0x40) != 0;
}

// The interpreter's own floating-point mode, which is put back whenever Python's code runs.
class Caller {
 public:
  Caller() { std::fegetenv(&mode_); }

  template <class Work>
  auto visit(const Work& work) const {  // NOLINT(modernize-use-nodiscard): it may be void.
    const SoundMode ours;
    std::fesetenv(&mode_);
    const Locked lock;
    return work();
  }

  // Runs the work without the GIL, in a context that shows progress and stops at Ctrl-C.
  void run(const std::function<void(const Context&)>& work) const {
    cli::ProgressLine line;
    Stopwatch since_look;
    const bool gets_signals = is_first_thread();  // Python handles them in its first thread alone.
    const auto look_for_signals = [&] {
      if (exiting()) throw MachineError("the interpreter has exited");
      if (!gets_signals || since_look.seconds() < 0.05) return;
      since_look = {};
      visit([] {
        if (PyErr_CheckSignals() != 0) throw Raised();
      });
    };
    const auto progress = [&](std::string_view activity, double fraction) {
      allow_interruption();
      line(activity, fraction);
    };
    const Context context{.threads = forked ? 1 : 0, .progress = progress, .interruption = look_for_signals};
    unlocked([&] {
      const ContextGuard guard(context);
      work(context);
    });
  }

 private:
  std::fenv_t mode_{};
};

Json json_of(PyObject* text) {
  Json json = Json::parse(string_of(text), nullptr, false);
  if (json.is_discarded()) throw InputError("a name or an option has text that is not Unicode");
  return json;
}

std::vector<Given> tensors_in(const Json& list) {
  std::vector<Given> tensors;
  for (const Json& layout : list) {
    const Reading reading{.whole = layout.value("whole", false), .boolean = layout.value("boolean", false)};
    tensors.push_back({{tensor_of(layout), layout.at("name"), reading}, layout.at("typed")});
  }
  return tensors;
}

Object item(PyObject* tuple, int index) { return owned(Py_XNewRef(PyTuple_GetItem(tuple, index))); }

Tensor call_with(PyObject* function, std::span<const Tensor> arguments) {
  const Object capsules = owned(PyTuple_New(std::ssize(arguments)));
  for (int i = 0; const Tensor& argument : arguments)
    PyTuple_SetItem(capsules.get(), i++, Py_NewRef(capsule_of(argument).get()));
  const Object reply = owned(PyObject_CallObject(function, capsules.get()));
  Tensor result = tensor_of(json_of(item(reply.get(), 0).get()));
  result.owner = reply;
  return result;
}

std::optional<std::string> find_nvidia_library(const char* name) {
  const Locked lock;
  const Object module = owned(PyImport_ImportModule("ulplab._nvidia"));
  const Object path = owned(PyObject_CallMethod(module.get(), "library_path", "s", name));
  return path.get() == Py_None ? std::nullopt : std::optional(string_of(path.get()));
}

Object run_request(PyObject* arguments) {
  const Json asked = json_of(item(arguments, 0).get());
  const Object function = item(arguments, 1);
  const Caller caller;
  const auto callable = [&](std::span<const Tensor> inputs) {
    return caller.visit([&] { return call_with(function.get(), inputs); });
  };
  int status = 0;
  std::string text;
  caller.run([&](const Context& context) {
    Request request{asked.at("experiment"),
                    asked.at("words"),
                    asked.at("keywords"),
                    tensors_in(asked.at("inputs")),
                    tensors_in(asked.at("outputs")),
                    callable};
    Record record = run(request, context);
    record.environment["python"] = asked.at("python");
    Json document = as_json(record);
    if (!asked["inputs"].empty()) document["tensors"] = nullptr;
    status = record.exit_status();
    text = report::json_text(document);
  });
  return owned(Py_BuildValue("iO", status, str_of(text).get()));
}

Object text_of_record(PyObject* arguments) {
  const SoundMode mode;
  return str_of(report::text_of(json_of(item(arguments, 0).get()), item(arguments, 1).get() == Py_True));
}

Object save_record(PyObject* arguments) {
  const std::string record = string_of(item(arguments, 0).get());
  const std::string path = string_of(item(arguments, 1).get());
  const Json tensors = json_of(item(arguments, 2).get());
  Caller().run([&](const Context& /*context*/) { save(Json::parse(record), path, tensors_in(tensors)); });
  return owned(Py_NewRef(Py_None));
}

Object call_soundly(PyObject* arguments) {
  const SoundMode mode;
  return owned(PyObject_CallNoArgs(item(arguments, 0).get()));
}

Object layout_of_capsule(PyObject* arguments) { return str_of(layout_in(item(arguments, 0).get()).dump()); }

Object operand_labels(PyObject* arguments) {
  const std::string name = string_of(item(arguments, 0).get());
  return str_of(Json(choose_from("operation", name, judge::operations()).inputs).dump());
}

Object run_command(PyObject* arguments) {
  const auto words_at = [&](int index) {
    const Object tuple = item(arguments, index);
    std::vector<std::string> words(PyTuple_Size(tuple.get()));
    for (int i = 0; std::string& word : words) word = string_of(item(tuple.get(), i++).get());
    return words;
  };
  const std::vector<std::string> words = words_at(0);
  cli::own_command() = words_at(1);
  int status = 0;
  unlocked([&] { status = cli::run(words); });
  return owned(PyLong_FromLong(status));
}

template <Object (*Body)(PyObject*)>
constexpr PyMethodDef method(const char* name) noexcept {
  return {name,
          [](PyObject* /*module*/, PyObject* arguments) { return guarded([&] { return Body(arguments); }); },
          METH_VARARGS, nullptr};
}

}  // namespace
}  // namespace ulplab::python

// NOLINTNEXTLINE(readability-identifier-naming, bugprone-reserved-identifier): Python looks for this name.
PyMODINIT_FUNC PyInit__core() {
  using namespace ulplab::python;
  static std::array methods{method<run_request>("run"),         method<text_of_record>("text"),
                            method<save_record>("save"),        method<layout_of_capsule>("layout"),
                            method<operand_labels>("operands"), method<run_command>("command"),
                            method<call_soundly>("soundly"),    PyMethodDef{}};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "ulplab._core", nullptr, -1, methods.data()};
  ulplab::library_finder() = find_nvidia_library;
  watch_for_exit();
  forked = was_forked();
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return PyModule_Create(&definition);
}
