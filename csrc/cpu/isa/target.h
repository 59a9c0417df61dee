// Compiles a stretch of a file for more instructions than the baseline.
//
// The linker keeps one copy of each inline function, whatever its target. So every header that
// baseline code also uses must be included before the stretch, and every function inside it must be
// local to the file or belong to one instruction set.
#pragma once

#define TVR_PRAGMA(...) _Pragma(#__VA_ARGS__)

#ifdef __clang__
#define TVR_BEGIN_TARGET(features) \
  TVR_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define TVR_END_TARGET TVR_PRAGMA(clang attribute pop)
#else
#define TVR_BEGIN_TARGET(features) TVR_PRAGMA(GCC push_options) TVR_PRAGMA(GCC target(features))
#define TVR_END_TARGET TVR_PRAGMA(GCC pop_options)
#endif
