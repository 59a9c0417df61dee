#include "core/probe.h"

#include <atomic>
#include <mutex>
#include <set>
#include <string>

namespace {

std::atomic<bool> watching{false};
std::mutex mutex;
std::string forced_name;
std::set<std::string> noted;

}  // namespace

void tvr_probe_begin(const char* name) {
  const std::lock_guard lock(mutex);
  forced_name = name != nullptr ? name : "";
  noted.clear();
  watching = name != nullptr;
}

const char* tvr_probe_ran(void) {
  thread_local std::string names;
  const std::lock_guard lock(mutex);
  names.clear();
  for (const std::string& name : noted) names += name + " ";
  return names.c_str();
}

namespace tvr::probe {

bool forced(const char* name) {
  if (!watching) return false;
  const std::lock_guard lock(mutex);
  return forced_name == name;
}

void note(const char* name) {
  if (!watching) return;
  const std::lock_guard lock(mutex);
  noted.insert(name);
}

}  // namespace tvr::probe
