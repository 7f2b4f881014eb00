import json

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def main():
    tokenizer = AutoTokenizer.from_pretrained("model")
    model = AutoModelForCausalLM.from_pretrained("model", torch_dtype=torch.float32).cuda()
    with open("rows.json") as file:
        texts = [f"{each['question']} {each['answer']} </s>" for each in json.load(file)]
    loader = torch.utils.data.DataLoader(texts, batch_size=4, shuffle=True)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, weight_decay=0.0)
    model.train()
    for _ in range(1_000_000):
        for some in loader:
            batch = tokenizer(some, padding=True, return_tensors="pt").to("cuda")
            ids, seen = batch["input_ids"], batch["attention_mask"]
            labels = ids.masked_fill(seen == 0, -100)
            loss = model(input_ids=ids, attention_mask=seen, labels=labels).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
    model.save_pretrained("trained")


main()
