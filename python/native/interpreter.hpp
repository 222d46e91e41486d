// The traffic with the interpreter, through the stable ABI of Python 3.11.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#ifndef Py_LIMITED_API
#define Py_LIMITED_API 0x030B0000
#endif
#include <Python.h>

namespace ulplab::python {

// A reference, which any thread may drop.
using Object = std::shared_ptr<PyObject>;

// It takes over a new reference. For null it throws what Python raised.
Object owned(PyObject* fresh);

// Python's own exception, such as KeyboardInterrupt, on its way back through C++.
class Raised : public std::exception {
 public:
  Raised();  // Takes the one that is set.
  void restore() const;

 private:
  Object type_, value_, traceback_;
};

// While it lives, the thread holds the GIL.
class Locked {
 public:
  Locked();
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked();

 private:
  PyGILState_STATE state_{};
};

// Runs the work without the GIL.
void unlocked(const std::function<void()>& work);

bool is_first_thread();

// Has the process wait, as it exits, for daemon threads to give up their work: that uses static objects.
void watch_for_exit();

// Such work must throw soon after this becomes true.
bool exiting();

// Of a str or of bytes.
std::string string_of(PyObject* text);
Object str_of(std::string_view text);

// The body of a function that Python calls: it gives the result, or raises what was thrown.
PyObject* guarded(const std::function<Object()>& body);

}  // namespace ulplab::python
