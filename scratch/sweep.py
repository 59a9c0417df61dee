"""usage: sweep.py DEVICE THREADS SECONDS [u8] > out.jsonl. Wall time of random calls, torch's and ours."""
import json, math, random, sys, time
import torch, torch.nn.functional as F, tvresize_torch as tvr
from torchvision.transforms import InterpolationMode as IM
from torchvision.transforms.v2 import functional as TF
from tvresize_torch._ops import calls
dev, threads, seconds = sys.argv[1], int(sys.argv[2]), float(sys.argv[3]); u8 = len(sys.argv) > 4
torch.set_num_threads(threads); cuda = dev == "cuda"; r = random.Random(threads)
lg = lambda a, b: math.exp(r.uniform(math.log(a), math.log(b)))
sync = torch.cuda.synchronize if cuda else lambda: None
def timed(f, n):
    sync(); t = time.perf_counter()
    for _ in range(n): f()
    sync(); return (time.perf_counter() - t) / n * 1e6
end = time.time() + seconds
while time.time() < end:
    mode, aa = r.choice([("nearest", False), ("bilinear", False), ("bilinear", False), ("bilinear", True), ("bicubic", False), ("bicubic", True)])
    dt = "uint8" if u8 else r.choice(["float32", "float32", "bfloat16", "uint8"] if cuda or mode == "nearest" else ["float32", "float32", "bfloat16"])
    grad = dt != "uint8" and r.random() < 0.5
    c = r.choice([1, 3, 3, 3, 4, 8] if dt == "uint8" else [1, 3, 3, 8, 21, 64, 256, 1024]); n = r.choice([1, 1, 2, 8, 32] if cuda else [1, 1, 1, 4])
    h = int(lg(1, 2500)); w = max(1, int(h * lg(.6, 1.7))); ratio = r.choice([2, .5, lg(.25, 4), lg(1 / 40, 40)])
    H = max(2, int(h * ratio)); W = max(2, int(w * (ratio if r.random() < .85 else lg(1 / 30, 4))))
    if r.random() < .04: H = h
    total = n * c * (h * w + H * W)
    if not (2e4 < total < 6e7 if cuda else 50 < total < 1.5e6 * (4 if threads > 1 or u8 else 1)) or (h, w) == (H, W): continue
    lay = r.choice(["nchw", "nchw", "nchw", "nhwc", "nhwc", "nhwc", "crop", "crop-nhwc", "transposed"])
    m = 3 * ("crop" in lay)
    x = torch.rand(n, c, *((w, h) if lay == "transposed" else (h, w + m)), device=dev).mul_(255).to(getattr(torch, dt))
    if "nhwc" in lay: x = x.contiguous(memory_format=torch.channels_last)
    x = (x.mT if lay == "transposed" else x[..., m:]).detach().requires_grad_(grad)
    theirs = lambda: F.interpolate(x, (H, W), mode=mode, antialias=aa)
    if cuda and dt == "uint8": theirs = lambda: TF.resize(x, [H, W], IM(mode), antialias=aa)
    try: y = theirs()
    except RuntimeError: continue
    last = c > 1 and y.stride(1) == 1; extra = ("torchvision",) if u8 and mode != "nearest" else ()
    ours = lambda: calls.resample(x, [H, W], mode, aa, "default", "floor", [], False, last, *extra)
    fs = [theirs, ours]; g = None
    if grad:
        g = torch.rand_like(y); fs = [lambda f=f: torch.autograd.grad(f(), x, g) for f in fs]
    first = [timed(f, 1) for f in fs]; best = [timed(f, 1) for f in fs]
    for _ in range(3):
        for i, f in enumerate(fs):
            if best[i] < 5000: best[i] = min(best[i], timed(f, max(1, min(12, int(1200 / best[i]))) if cuda else 1))
    print(json.dumps([mode, aa, dt, grad, lay, n, c, h, w, H, W, *(round(b, 1) for b in best)]), flush=True)
