// Results must not depend on how the caller has set a thread's floating-point unit.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace tvr {

// For its lifetime the thread rounds to nearest, keeps subnormals and traps nothing.
class DefaultFloatMode {
 public:
#ifdef __x86_64__  // <cfenv> also saves the x87 unit, which would add a twentieth to a small call
  DefaultFloatMode() : callers_(_mm_getcsr()) {
    if (is_unusual()) _mm_setcsr(_MM_MASK_MASK);
  }
  ~DefaultFloatMode() {
    if (is_unusual()) _mm_setcsr(callers_);
  }
#else
  DefaultFloatMode() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&callers_); }
#endif
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
#ifdef __x86_64__
  bool is_unusual() const { return (callers_ & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK; }
  unsigned callers_;
#else
  std::fenv_t callers_;
#endif
};

}  // namespace tvr
