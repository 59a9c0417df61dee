#include "cpu/backend.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/table.h"

namespace tvr::cpu {
namespace {

void gather(const Job& job, int size) {
  const auto* src = static_cast<const char*>(job.src.data);
  auto* dst = static_cast<char*>(job.dst.data);
  for (int64_t plane = 0; plane < int64_t{job.images} * job.channels; ++plane) {
    const int64_t n = plane / job.channels, c = plane % job.channels;
    for (int32_t y = 0; y < job.y.out_size(); ++y) {
      for (int32_t x = 0; x < job.x.out_size(); ++x) {
        const int64_t row = job.y.pick(y), column = job.x.pick(x);
        char* to = dst + size * (n * job.dst.n + c * job.dst.c + y * job.dst.y + x * job.dst.x);
        const int64_t from = n * job.src.n + c * job.src.c + row * job.src.y + column * job.src.x;
        if (row < 0 || column < 0) {
          std::memset(to, 0, size);
        } else {
          std::memcpy(to, src + size * from, size);
        }
      }
    }
  }
}

void filter(const Job& job, const Store& store) {
  const Table<double> rows = make_table<double>(job.y), columns = make_table<double>(job.x);
  std::vector<double> line(job.x.in_size());
  for (int64_t plane = 0; plane < int64_t{job.images} * job.channels; ++plane) {
    const int64_t n = plane / job.channels, c = plane % job.channels;
    for (int32_t y = 0; y < job.y.out_size(); ++y) {
      std::fill(line.begin(), line.end(), 0.0);
      for (int32_t k = 0; k < rows.taps; ++k) {
        const double weight = rows.weights_of(y)[k];
        if (weight == 0) continue;
        const int64_t row = n * job.src.n + c * job.src.c + (rows.first[y] + k) * job.src.y;
        for (size_t x = 0; x < line.size(); ++x) {
          line[x] += weight * load_element(store.from, job.src.data, row + x * job.src.x);
        }
      }
      for (int32_t x = 0; x < job.x.out_size(); ++x) {
        double sum = 0;
        for (int32_t k = 0; k < columns.taps; ++k) {
          const double weight = columns.weights_of(x)[k];
          if (weight != 0) sum += weight * line[columns.first[x] + k];
        }
        store(sum, static_cast<int32_t>(c), job.dst.data,
              n * job.dst.n + c * job.dst.c + y * job.dst.y + x * job.dst.x);
      }
    }
  }
}

}  // namespace

void run(const Request& request, const tvr_threads&) {
  for (const Job& job : request.jobs) {
    if (request.moves_bits(job)) {
      gather(job, element_size(request.store.from));
    } else {
      filter(job, request.store);
    }
  }
}

}  // namespace tvr::cpu
