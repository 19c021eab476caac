#pragma once

#include <dlfcn.h>

#include <initializer_list>

namespace gpuwhy::detail {

/// A function of a library opened at run time. Calling one that it lacks returns `kAbsent`.
template <int kAbsent, class... Args>
class DynamicFunction {
 public:
  /// Takes the first of `names` that the library has.
  DynamicFunction(void* library, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (library != nullptr && pointer_ == nullptr) {
        pointer_ = reinterpret_cast<int (*)(Args...)>(dlsym(library, name));
      }
    }
  }

  int operator()(Args... args) const { return pointer_ == nullptr ? kAbsent : pointer_(args...); }
  explicit operator bool() const { return pointer_ != nullptr; }

 private:
  int (*pointer_)(Args...) = nullptr;
};

}  // namespace gpuwhy::detail
