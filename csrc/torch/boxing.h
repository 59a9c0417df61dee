// How a kernel meets torch's dispatcher: its arguments on the way in, its errors on the way out.
#pragma once

#include <torch/csrc/stable/library.h>

#include <optional>
#include <string>
#include <vector>

#include "core/error.h"

namespace tvr::op {

// A `str` argument. Torch's own conversion leaks on every call with the headers of 2.11 to 2.13.
struct Text {
  std::string value;
};

// A `T[]?` argument, which is empty when it is None. AOTInductor cannot pass an empty `SymInt[]`.
template <class T>
struct OptionalList : std::vector<T> {};

// A `T?` field of a record. A bare std::optional would take the argument for a T.
template <class T>
struct Optional : std::optional<T> {};

// From torch 2.15 on, every exception reaches Python as a RuntimeError, and the stable ABI has no
// way to ask for another type. So the kind of error travels in the message, to _ops/run.py.
inline constexpr const char *kInvalid = "[tvresize: invalid] ", *kNoMemory = "[tvresize: memory] ";

namespace detail {

// Becomes whatever it initialises.
struct Argument {
  StableIValue value;
  template <class T>
  operator T() const {
    return torch::stable::detail::to<T>(value);
  }
};

template <class Record, class... Taken>
Record unbox(const StableIValue* stack, uint64_t count, Taken... taken) {
  constexpr size_t next = sizeof...(taken);
  if constexpr (requires { Record{taken..., Argument{}}; }) {
    return unbox<Record>(stack, count, taken..., Argument{next < count ? stack[next] : 0});
  } else {
    if (next != count) fail(TVR_ERROR_INTERNAL, count, " arguments for ", next, " fields");
    return Record{taken...};
  }
}

template <class Result, class Record>
void call_with_record(Result (*kernel)(const Record&), StableIValue* stack, uint64_t count) {
  stack[0] = torch::stable::detail::from(kernel(unbox<Record>(stack, count)));
}

template <class Result, class First, class Record>
  requires std::is_aggregate_v<Record>
void call_with_record(Result (*kernel)(const First&, const Record&), StableIValue* stack,
                      uint64_t count) {
  const auto first = torch::stable::detail::to<First>(stack[0]);
  if constexpr (std::is_void_v<Result>) {
    kernel(first, unbox<Record>(stack + 1, count - 1));
  } else {
    stack[0] = torch::stable::detail::from(kernel(first, unbox<Record>(stack + 1, count - 1)));
  }
}

}  // namespace detail

// What every kernel is registered as. `kernel` takes the schema's arguments, or one struct that
// has them as its fields, in order. It may also take the first beside the struct.
template <auto kernel>
void boxed(StableIValue* stack, uint64_t arguments, uint64_t results) {
  try {
    if constexpr (requires { detail::call_with_record(kernel, stack, arguments); }) {
      detail::call_with_record(kernel, stack, arguments);
    } else {
      TORCH_BOX(kernel)(stack, arguments, results);
    }
  } catch (const Error& error) {
    if (error.status == TVR_ERROR_INVALID_ARGUMENT) {
      throw std::invalid_argument(concat(kInvalid, error.what()));
    }
    const bool no_memory = error.status == TVR_ERROR_OUT_OF_MEMORY;
    throw std::runtime_error(concat(no_memory ? kNoMemory : "", error.what()));
  } catch (const std::bad_alloc&) {
    throw std::runtime_error(concat(kNoMemory, "out of host memory"));
  }
}

// Starts a file's block of `m.impl` calls, which serves the CPU and CUDA alike.
#define TVR_KERNELS(m)                                                  \
  static void register_kernels(torch::stable::detail::StableLibrary&);  \
  STABLE_TORCH_LIBRARY_IMPL(tvresize, CPU, m) { register_kernels(m); }  \
  STABLE_TORCH_LIBRARY_IMPL(tvresize, CUDA, m) { register_kernels(m); } \
  static void register_kernels(torch::stable::detail::StableLibrary& m)

}  // namespace tvr::op

template <class T>
struct torch::stable::detail::ToImpl<tvr::op::OptionalList<T>> {
  static tvr::op::OptionalList<T> call(StableIValue value, uint64_t, bool) {
    return {to<std::optional<std::vector<T>>>(value).value_or(std::vector<T>{})};
  }
};

template <class T>
struct torch::stable::detail::ToImpl<tvr::op::Optional<T>> {
  static tvr::op::Optional<T> call(StableIValue value, uint64_t, bool) {
    return {to<std::optional<T>>(value)};
  }
};

template <>
struct torch::stable::detail::ToImpl<tvr::op::Text> {
  static tvr::op::Text call(StableIValue value, uint64_t, bool) {
    const auto string = to<StringHandle>(value);
    const char* data = "";
    size_t length = 0;
    torch_string_c_str(string, &data);
    torch_string_length(string, &length);
    tvr::op::Text text{std::string(data, length)};
    torch_delete_string(string);
    return text;
  }
};
