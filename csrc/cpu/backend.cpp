// Chooses a route for each job, and shares the work among threads.
#include "cpu/backend.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>
#include <vector>

#include "core/probe.h"
#include "cpu/filter/filter.h"
#include "cpu/gather/gather.h"

namespace tvr::cpu {
namespace {

// Costs are in multiply-adds, roughly. Less work than this does not repay waking a thread.
constexpr double kLeastShare = 400'000;
// A call with less, some 150 microseconds' worth, stays on its thread: the pool could save it
// little, and would cost it milliseconds whenever one of the pool's threads has to wait for a core.
constexpr double kLeastShared = 4'000'000;
// Threads take shares as they come free, which evens out bad estimates and busy cores.
constexpr int kSharesPerThread = 24;
// Going along rows first reads the source element by element, which is this much slower.
constexpr double kStridedPenalty = 8;

// From the whole resized box, so that a centre crop cannot change the order of the passes.
bool better_along_rows_first(const Job& job) {
  const auto cost = [](const Axis& first, const Axis& second) {
    const auto in = [](const Axis& axis) { return axis.transposed ? axis.resized : axis.box_size; };
    const auto out = [](const Axis& axis) {
      return axis.transposed ? axis.box_size : axis.resized;
    };
    return out(first) * (1.0 * in(second) * first.taps + 1.0 * out(second) * second.taps);
  };
  return kStridedPenalty * cost(job.x, job.y) < cost(job.y, job.x);
}

Job with_axes_swapped(Job job) {
  std::swap(job.y, job.x);
  std::swap(job.src.y, job.src.x);
  std::swap(job.dst.y, job.dst.x);
  return job;
}

double cost_of(const Job& job) {
  const double reads = std::min<double>(job.x.in_size(), 1.0 * job.x.out_size() * job.x.taps);
  const double row = reads * job.y.taps + (job.x.taps + 1.0) * job.x.out_size();
  return row * job.y.out_size() * job.channels * job.images;
}

// A job's bands are numbered by image, then group of channels, then row.
struct Bands {
  explicit Bands(const Job& job)
      : channels(tile_channels(job)),
        groups(ceil_div(job.channels, channels)),
        per_group(ceil_div(job.y.out_size(), kBandRows)),
        count(job.images * groups * per_group) {}

  int64_t channels, groups, per_group, count;
};

// Bands [begin, end) of a job.
struct Share {
  const Job* job;
  int64_t begin, end;
};

// Runs shares on one thread, and keeps its tables from one to the next.
class Worker {
 public:
  explicit Worker(const Request& request) : request_(request) {}

  void run(const Share& share) {
    const Job& job = *share.job;
    const Store& store = request_.store;
    if (request_.moves_bits(job)) {
      run_on(gatherer_, store.from, share);
    } else if (is_tuned(store.from) && std::max(job.y.taps, job.x.taps) <= kMostFloatTaps) {
      run_on(float_filterer_, store, share);
    } else {
      run_on(double_filterer_, store, share);
    }
  }

 private:
  template <class Route, class Format>
  void run_on(std::optional<Route>& route, const Format& format, const Share& share) {
    if (!route) route.emplace(format);
    if (share.job != prepared_) route->prepare(*share.job);
    prepared_ = share.job;

    const Job& job = *share.job;
    const Bands bands(job);
    for (int64_t index = share.begin; index < share.end;) {
      const int64_t group = index / bands.per_group, band = index % bands.per_group;
      const int64_t count = std::min(bands.per_group - band, share.end - index);
      const int64_t channel = group % bands.groups * bands.channels;
      route->run({group / bands.groups, channel,
                  std::min<int64_t>(channel + bands.channels, job.channels), band * kBandRows,
                  std::min<int64_t>((band + count) * kBandRows, job.y.out_size())});
      index += count;
    }
  }

  const Request& request_;
  const Job* prepared_ = nullptr;
  std::optional<Gatherer> gatherer_;
  std::optional<Filterer<float>> float_filterer_;
  std::optional<Filterer<double>> double_filterer_;
};

// Shares that any number of threads can drain. A parallel-for need not let exceptions through, so
// the first one is kept for the caller.
struct Queue {
  const Request& request;
  std::vector<Share> shares{};
  std::atomic<size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  void drain() noexcept {
    try {
      Worker worker(request);
      for (size_t i = next++; i < shares.size() && !failed; i = next++) worker.run(shares[i]);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

void share_out(const Request& request, const tvr_threads& threads) {
  double total = 0;
  for (const Job& job : request.jobs) total += cost_of(job);
  const bool worth_sharing = threads.count != nullptr && total >= kLeastShared;
  const int64_t available = worth_sharing ? threads.count(threads.pool) : 1;
  if (available <= 1) {
    Worker worker(request);
    for (const Job& job : request.jobs) worker.run({&job, 0, Bands(job).count});
    return;
  }

  Queue queue{request};
  const double share_cost = std::max(total / (available * kSharesPerThread), kLeastShare / 2);
  for (const Job& job : request.jobs) {
    const int64_t bands = Bands(job).count;
    const int64_t step = ceil_div(bands, static_cast<int64_t>(cost_of(job) / share_cost) + 1);
    for (int64_t begin = 0; begin < bands; begin += step) {
      queue.shares.push_back({&job, begin, std::min(begin + step, bands)});
    }
  }
  probe::note("threads");
  const double useful = std::min<double>(total / kLeastShare, queue.shares.size());
  threads.parallel_for(
      threads.pool, std::min(available, static_cast<int64_t>(useful)),
      [](int64_t, int64_t, void* shared) { static_cast<Queue*>(shared)->drain(); }, &queue);
  if (queue.error) std::rethrow_exception(queue.error);
}

}  // namespace

void run(const Request& request, const tvr_threads& threads) {
  // The filter always goes down columns first. For the other order it is shown the image on its
  // side.
  const auto turns = [&](const Job& job) {
    return !request.moves_bits(job) && better_along_rows_first(job);
  };
  if (std::ranges::none_of(request.jobs, turns)) return share_out(request, threads);
  Request turned = request;
  for (Job& job : turned.jobs) {
    if (turns(job)) job = with_axes_swapped(job);
  }
  share_out(turned, threads);
}

}  // namespace tvr::cpu
