import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

scaler = torch.amp.GradScaler("cpu", enabled=False)
norm = torch.nn.RMSNorm(8)
query = norm(torch.randn(1, 4, 3, 8))
keys = torch.randn(1, 2, 3, 8)
with sdpa_kernel(SDPBackend.MATH):
    out = F.scaled_dot_product_attention(query, keys.repeat(1, 2, 1, 1), keys.repeat(1, 2, 1, 1))
optimizer = torch.optim.SGD(norm.parameters(), lr=0.1)
plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=1, verbose=True)
scaler.scale(out.sum()).backward()
plateau.step(1.0)
