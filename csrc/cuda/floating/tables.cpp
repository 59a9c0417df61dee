#include "cuda/floating/tables.h"

namespace tvr::cuda {

namespace {

void place_steps(int64_t outputs, Steps& steps, Arena& arena) {
  steps.stages = arena.take<char>(steps.stages_in_table(), steps.record_bytes());
  steps.reaches = arena.take<Reach>(outputs);
  if (!steps.scatters) steps.gathers = arena.take<float>((outputs + steps.depth) * steps.depth);
}

}  // namespace

void place_tables(FloatTask& task, Arena& arena) {
  Tables& tables = task.tables;
  if (tables.format == TableFormat::kNone) return;
  const Axis &y = task.job.y, &x = task.job.x;
  const int real = tables.format == TableFormat::kDoubles ? sizeof(double) : sizeof(float);
  if (tables.format == TableFormat::kMarch || tables.format == TableFormat::kFunnel) {
    place_steps(y.out_size(), tables.steps, arena);
  } else {
    tables.rows = arena.take<char>(y.out_size(), window_slots(y.taps) * real);
  }
  if (tables.format != TableFormat::kFunnel) {
    tables.columns = arena.take<char>(x.out_size(), window_slots(x.taps) * real);
  }
  if (task.job.is_fixed_point()) tables.bits = arena.take<int32_t>(2);
  if (needs_totals(y)) tables.y_totals = arena.take<double>(y.outputs);
  if (needs_totals(x)) tables.x_totals = arena.take<double>(x.outputs);
}

}  // namespace tvr::cuda
