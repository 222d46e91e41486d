#include "python/native/interpreter.hpp"

#include <atomic>
#include <new>

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lab/failure.hpp"
#include "lab/text.hpp"

namespace ulplab::python {
namespace {

std::atomic<bool> interpreter_gone = false;
std::atomic<int> threads_at_work = 0;

// Once the interpreter is shutting down, Python before 3.14 ends a thread that wants the GIL by unwinding it,
// from any call that can run Python's code. That aborts the process if it is caught, or leaves a destructor.
// Later versions leave the thread waiting for good, and so does this, before the call or as it unwinds.
void wait_if_shut_down() {
  while (Py_IsInitialized() == 0 && !is_first_thread()) pause();
}

// Not inlined, since a function that may not throw need not run its destructors as it unwinds.
template <class Call>
[[gnu::noinline]] void unless_shut_down(const Call& call) {
  struct Afterwards {
    ~Afterwards() { wait_if_shut_down(); }
  } const afterwards;
  wait_if_shut_down();
  call();
}

Object holding(PyObject* reference) {
  return {reference, [](PyObject* object) {
            const Locked lock;
            unless_shut_down([&] { Py_DecRef(object); });
          }};
}

void raise_ours(const char* kind, std::string_view message) {
  const Object errors = owned(PyImport_ImportModule("ulplab._errors"));
  PyErr_SetObject(owned(PyObject_GetAttrString(errors.get(), kind)).get(),
                  str_of(printable(message, "\t\n")).get());
}

}  // namespace

Object owned(PyObject* fresh) {
  if (fresh == nullptr) throw Raised();
  return holding(fresh);
}

Locked::Locked() {
  unless_shut_down([this] { state_ = PyGILState_Ensure(); });
}

Locked::~Locked() {
  unless_shut_down([this] { PyGILState_Release(state_); });
}

Raised::Raised() {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  type_ = holding(type);
  value_ = holding(value);
  traceback_ = holding(traceback);
}

void Raised::restore() const {
  PyErr_Restore(Py_XNewRef(type_.get()), Py_XNewRef(value_.get()), Py_XNewRef(traceback_.get()));
}

void unlocked(const std::function<void()>& work) {
  std::exception_ptr failure;
  PyThreadState* const state = PyEval_SaveThread();
  ++threads_at_work;
  try {
    work();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  --threads_at_work;
  unless_shut_down([&] { PyEval_RestoreThread(state); });
  if (failure) std::rethrow_exception(failure);
}

bool is_first_thread() { return syscall(SYS_gettid) == getpid(); }

void watch_for_exit() {
  pthread_atfork(nullptr, nullptr, [] { threads_at_work = 0; });
  Py_AtExit([] {
    interpreter_gone = true;
    // One that is waiting for the GIL never will.
    for (int waits = 0; waits < 100 && threads_at_work > 0; ++waits) usleep(10'000);
  });
}

bool exiting() { return interpreter_gone; }

std::string string_of(PyObject* text) {
  const Object bytes =
      owned(PyUnicode_Check(text) ? PyUnicode_EncodeFSDefault(text) : PyBytes_FromObject(text));
  return {PyBytes_AsString(bytes.get()), static_cast<size_t>(PyBytes_Size(bytes.get()))};
}

Object str_of(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size.
  return owned(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

PyObject* guarded(const std::function<Object()>& body) {
  try {
    try {
      return Py_NewRef(body().get());
    } catch (const Raised&) {
      throw;
    } catch (const InputError& error) {
      raise_ours("InputError", error.worded().as_keywords);
    } catch (const Failure& error) {
      raise_ours("MachineError", error.worded().as_keywords);
    } catch (const std::bad_alloc&) {
      raise_ours("MachineError", "out of memory");
    } catch (const std::exception& error) {
      raise_ours("MachineError", error.what());
    }
  } catch (const Raised& error) {
    error.restore();
  }
  return nullptr;
}

}  // namespace ulplab::python
