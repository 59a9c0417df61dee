"""GPU time and wall time of a compiled interpolate between pointwise steps: Inductor's code, and ours forced."""
import sys, torch, torch.nn.functional as F, tvresize_torch as tvr
from benchmarks.measure import gpu_time
from tvresize_torch._enable import speed
rule = speed.graph_wins; speed.graph_wins = lambda *a: True
C = [((16,21,32,32),512,"bilinear",0,0),((16,256,1,1),32,"bilinear",0,0),((16,256,64,64),128,"bilinear",0,1),((2,64,32,32),64,"bilinear",0,0),((8,64,64,64),128,"bilinear",0,0),((16,3,512,512),256,"bilinear",0,0),((1,768,37,37),50,"bicubic",0,1),((16,3,512,512),224,"bilinear",1,0)]
for shape, size, mode, aa, last in [C[int(i)] for i in sys.argv[1:]]:
    for grad in (False, True):
        torch.compiler.reset()
        x = torch.rand(shape, device="cuda").to(memory_format=torch.channels_last if last else torch.contiguous_format).requires_grad_(grad)
        f = torch.compile(lambda x: F.interpolate(x + 1, size, mode=mode, antialias=bool(aa)).relu(), dynamic=False)
        g = torch.rand_like(f(x)); call = (lambda: torch.autograd.grad(f(x), x, g)) if grad else lambda: f(x)
        off = gpu_time(call)
        with tvr.enable(): on = gpu_time(call)
        print(shape, size, mode, aa, last, "grad" if grad else "fwd", "inductor gpu %.0f wall %.0f, ours gpu %.0f wall %.0f" % (*off, *on), flush=True)
