import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from toy import MODEL, token_rows
from transformers import AutoModelForCausalLM, default_data_collator

accelerator = Accelerator(
    gradient_accumulation_steps=2, dispatch_batches=False, split_batches=False
)
set_seed(0)
model = AutoModelForCausalLM.from_pretrained(MODEL)
loader = torch.utils.data.DataLoader(token_rows(), batch_size=2, collate_fn=default_data_collator)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
print("half precision:", accelerator.use_fp16)
for batch in loader:
    with accelerator.accumulate(model):
        accelerator.backward(model(**batch).loss)
        optimizer.step()
        optimizer.zero_grad()
