#include "core/probe.h"

#include <atomic>
#include <mutex>
#include <set>
#include <string>

namespace {

std::atomic<bool> is_watching{false};
std::mutex mutex;
std::string wish;
std::set<std::string> noted;

}  // namespace

void tvr_probe_begin(const char* name) {
  const std::lock_guard lock(mutex);
  wish = name != nullptr ? name : "";
  noted.clear();
  is_watching = name != nullptr;
}

const char* tvr_probe_ran(void) {
  thread_local std::string names;
  const std::lock_guard lock(mutex);
  names.clear();
  for (const std::string& name : noted) names += name + " ";
  return names.c_str();
}

namespace tvr::probe {

bool watching() { return is_watching; }

bool forced(const char* name) {
  if (!watching()) return false;
  const std::lock_guard lock(mutex);
  return wish == name;
}

bool banned(const char* name) { return watching() && forced((std::string("-") + name).c_str()); }

void note(const char* name) {
  if (!watching()) return;
  const std::lock_guard lock(mutex);
  noted.insert(name);
}

}  // namespace tvr::probe
