import torch, tvresize_torch as tvr, torch.nn.functional as F, timeit
from torchvision.transforms.v2 import functional as TF
from torchvision.transforms import InterpolationMode as M
from tvresize_torch._enable import torchvision as T, interpolate as I
torch.set_num_threads(1)
x=torch.rand(1,3,8,8); u=torch.zeros(8,8,3,dtype=torch.uint8).permute(2,0,1)
tvr.enable(); g=TF.resize_image.__globals__; A,O=g["_tvresize_attempt"],g["_tvresize_original"]; a=(u,[4,4],M.BILINEAR,None,True); b=(x,(4,4),None,"bilinear",None,None,False)
S=['A(*a)','O(*a)','TF.resize_image(*a)','(A(*a),O(*a))','I.attempt(*b)','I.HOOK.original(*b)','F.interpolate(*b)', '(sum(range(150)),O(*a))','sum(range(150))']
fs=[eval("lambda:"+s) for s in S]; r=[min(v) for v in zip(*[[timeit.timeit(f,number=30)/30*1e6 for f in fs] for _ in range(200)])]
for s,t in zip(S,r): print("%.2f"%t,s)
