// Where each image's pixels come from and go: its crops, resize, flip and place on a canvas.
#pragma once

#include "torch/preprocess/call.h"

namespace tvr::op {

// Checks those arguments and sets the jobs' axes. Returns the size that all images come out as,
// which with patches means nothing.
Sides set_geometry(const Preprocessing& call, Sources& sources);

}  // namespace tvr::op
