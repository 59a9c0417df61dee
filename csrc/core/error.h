// Failures travel as exceptions up to the C API, which turns them into a status and a message.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

#include "tvresize.h"

namespace tvr {

struct Error : std::runtime_error {
  Error(tvr_status code, const std::string& message) : std::runtime_error(message), status(code) {}
  tvr_status status;
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

// By value, so that a check which passes need not put its message's parts in memory.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(tvr_status status, Parts... parts) {
  throw Error(status, concat(parts...));
}

template <class... Parts>
[[gnu::always_inline]] inline void require(bool condition, const Parts&... parts) {
  if (!condition) fail(TVR_ERROR_INVALID_ARGUMENT, parts...);
}

}  // namespace tvr
