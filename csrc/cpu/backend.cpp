// Runs each part of a request by its route, and shares the work among threads.
#include "cpu/backend.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "cpu/blender.h"
#include "cpu/filter/filter.h"
#include "cpu/fixed/fixed.h"
#include "cpu/gather/gather.h"
#include "cpu/patcher.h"
#include "cpu/plain/plain.h"
#include "cpu/route.h"
#include "cpu/threads.h"
#include "cpu/two_taps/two_taps.h"

namespace tvr::cpu {
namespace {

// A call that costs less, some 150 microseconds' worth, stays on its thread: the pool could save it
// little, and would cost it milliseconds whenever one of the pool's threads has to wait for a core.
constexpr double kLeastShared = 4'000'000;
constexpr int kSharesPerThread = 24;

// Calls f(std::type_identity<T>{}) for the class that runs a route.
template <class F>
auto visit(Route route, F f) {
  switch (route) {
    case Route::kGather: return f(std::type_identity<Gatherer>{});
    case Route::kFilter: return f(std::type_identity<Filterer<float>>{});
    case Route::kFilterFloat64: return f(std::type_identity<Filterer<double>>{});
    case Route::kFixed: return f(std::type_identity<FixedPoint>{});
    case Route::kTwoTaps: return f(std::type_identity<TwoTapFilter>{});
    default: return f(std::type_identity<Plain>{});
  }
}

double cost_of(const Part& part) {
  const Axis &y = part.y.axis, &x = part.x.axis;
  const double reads = std::min<double>(x.in_size(), 1.0 * part.x.count * x.taps);
  const double blends = part.depth != nullptr ? part.depth->axis.taps * y.stride() : 0;
  const double row = reads * (y.taps + blends) + (x.taps + 1.0) * part.x.count;
  return row * part.y.count * part.channels * part.images * part.planes();
}

// A part's bands are numbered by image, then group of channels, then plane, then row.
struct Bands {
  Bands(const Isa& isa, const RoutedPart& part)
      : rows(visit(part.route, [&]<class T>(T) { return T::type::band_rows(isa, part); })),
        channels(tile_channels(part)),
        groups(ceil_div(part.channels, channels)),
        per_plane(ceil_div(part.y.count, rows)),
        count(part.images * groups * part.planes() * per_plane) {}

  int64_t rows, channels, groups, per_plane, count;
};

// Bands [begin, end) of a part.
struct Share {
  const RoutedPart* part;
  int64_t begin, end;
};

// Runs shares on one thread, and keeps its tables and buffers from one to the next.
class Worker {
 public:
  Worker(const Isa& isa, const Store& store) : isa_(isa), store_(store), patcher_(store) {}

  void run(const Share& share) {
    visit(share.part->route, [&]<class T>(T) {
      auto& route = std::get<std::optional<typename T::type>>(routes_);
      if (!route) route.emplace(isa_, store_);
      const RoutedPart& part = *share.part;
      const bool is_new = std::exchange(prepared_, &part) != &part;
      if (part.depth != nullptr) {
        using Real =
            std::conditional_t<std::is_same_v<typename T::type, Filterer<float>>, float, double>;
        auto& blender = std::get<std::optional<Blender<Real>>>(blenders_);
        if (!blender) blender.emplace(isa_, store_);
        if (is_new) route->prepare(blender->prepare(part));
        for_each_tile(share,
                      [&](const Tile& tile, int64_t rows) { blender->run(*route, tile, rows); });
      } else if (store_.patches) {
        if (is_new) route->prepare(patcher_.prepare(part));
        for_each_tile(share,
                      [&](const Tile& tile, int64_t rows) { patcher_.run(*route, tile, rows); });
      } else {
        if (is_new) route->prepare(part);
        for_each_tile(share, [&](const Tile& tile, int64_t) { route->run(tile); });
      }
    });
  }

 private:
  // Calls run(tile, the rows of a band).
  template <class Run>
  void for_each_tile(const Share& share, Run run) const {
    const RoutedPart& part = *share.part;
    const Bands bands(isa_, part);
    for (int64_t index = share.begin; index < share.end;) {
      const int64_t plane = index / bands.per_plane, band = index % bands.per_plane;
      const int64_t count = std::min(bands.per_plane - band, share.end - index);
      const int64_t group = plane / part.planes();
      const int64_t channel = group % bands.groups * bands.channels;
      const Tile tile{group / bands.groups,
                      channel,
                      std::min<int64_t>(channel + bands.channels, part.channels),
                      band * bands.rows,
                      std::min<int64_t>((band + count) * bands.rows, part.y.count),
                      static_cast<int32_t>(plane % part.planes())};
      run(tile, bands.rows);
      index += count;
    }
  }

  template <class... Runners>
  using Lazy = std::tuple<std::optional<Runners>...>;

  const Isa& isa_;
  const Store& store_;
  const Part* prepared_ = nullptr;
  Patcher patcher_;
  Lazy<Blender<float>, Blender<double>> blenders_;
  Lazy<Gatherer, Filterer<float>, Filterer<double>, FixedPoint, TwoTapFilter, Plain> routes_;
};

void run_request(const Request& request, const tvr_threads& threads) {
  const Isa& isa = current_isa();
  const std::vector<RoutedPart> parts = route_jobs(request);
  double total = 0;
  for (const Part& part : parts) total += cost_of(part);
  const int64_t available = total >= kLeastShared ? available_threads(threads) : 1;
  if (available <= 1) {
    Worker worker(isa, request.store);
    for (const RoutedPart& part : parts) worker.run({&part, 0, Bands(isa, part).count});
    return;
  }

  std::vector<Share> shares;
  const double share_cost = std::max(total / (available * kSharesPerThread), kLeastShare / 2);
  for (const RoutedPart& part : parts) {
    const int64_t bands = Bands(isa, part).count;
    const int64_t step = ceil_div(bands, static_cast<int64_t>(cost_of(part) / share_cost) + 1);
    for (int64_t begin = 0; begin < bands; begin += step) {
      shares.push_back({&part, begin, std::min(begin + step, bands)});
    }
  }
  share(threads, shares.size(), total, [&](Queue& queue) {
    Worker worker(isa, request.store);
    while (const auto index = queue.take()) worker.run(shares[*index]);
  });
}

}  // namespace

void run(std::span<const Request> requests, const tvr_threads& threads) {
  for (const Request& request : requests) run_request(request, threads);
}

}  // namespace tvr::cpu
