import torch
from toy import MODEL, token_rows
from transformers import AdamW, AutoModelForCausalLM, get_linear_schedule_with_warmup

model = AutoModelForCausalLM.from_pretrained(MODEL)
optimizer = AdamW(model.parameters(), lr=5e-5, correct_bias=False)
scheduler = get_linear_schedule_with_warmup(optimizer, num_warmup_steps=0, num_training_steps=2)
for row in token_rows()[:2]:
    ids = torch.tensor([row["input_ids"]])
    model(input_ids=ids, labels=ids).loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    scheduler.step()
    optimizer.zero_grad()
