// A horizontal pass and then a vertical one, from bytes to the store step.
//
// Both passes are the same sum. A vector holds one word of neighbouring inputs for each of its
// lanes, and a multiply-add takes a whole word at once, with no shuffle. Words of rows wait in a
// ring of slots, so only a few rows exist between the passes.
//
//   turn     makes words of pixels from a band of as many rows as there are lanes
//   across   sums them, and leaves words of rows in the ring
//   stack    takes the place of those two if rows keep their pixels
//   down     sums words of rows, and packs one output row
//
// Words are planes whatever the layout. Images that no Packing describes are copied to planes on
// the way in, or from planes on the way out.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cpu/fixed/kernels.h"
#include "cpu/lookup/lookup.h"
#include "cpu/scratch.h"

namespace tvr::cpu {

class Stage {
 public:
  Stage(const Isa& isa, const Store& store);

  // Of the part's views, only the strides count.
  void prepare(const Part& part);

  // Some channels of an image, at most kMostFixedChannels.
  struct Patch {
    const uint8_t* source;  // the first channel's corner
    void* target;           // where the first of `rows` starts in that channel
    int32_t channel;
    int channels;
    Window rows;
  };
  void run(const Patch& patch);

 private:
  void choose_layouts();
  void size_buffers();
  Window reads_of(Window outputs) const;
  void run_strip(const Patch& patch, Window strip);
  Rows rows_at(const Patch& patch, int64_t first, int count, Window pixels);
  void fill_slots(const Patch& patch, Window strip, int64_t first_word, const Slots& slots);
  void write_row(const Patch& patch, Window strip, int64_t row, const RowWindow& window);

  const Isa& isa_;
  const Store store_;
  const FixedKernels kernels_;
  std::optional<Lookup> lookup_;

  Part part_{};
  std::shared_ptr<const WordTable> rows_, columns_;
  bool stacks_ = false;  // there is no horizontal pass
  bool reads_in_place_ = false, writes_in_place_ = false;
  Packing in_{}, out_{};
  int64_t strip_ = 0, piece_ = 0;  // outputs of a row: in the ring, and for one `turn`
  int64_t band_words_ = 0;         // slots that are filled at a time
  int64_t slot_count_ = 0, slot_vectors_ = 0, plane_vectors_ = 0;
  Scratch<uint32_t> ring_, turned_;
  Scratch<uint8_t> planes_in_, plane_out_;
  std::vector<uint32_t*> slots_;  // the ring's, twice over, so that no window wraps around
};

}  // namespace tvr::cpu
