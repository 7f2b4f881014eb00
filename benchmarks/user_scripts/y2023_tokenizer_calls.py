from toy import MODEL, TEXTS
from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(MODEL, use_fast=True)
tokenizer.pad_token = tokenizer.eos_token
one = tokenizer.encode_plus(TEXTS[0], add_special_tokens=True)
many = tokenizer.batch_encode_plus(TEXTS, padding=True)
with tokenizer.as_target_tokenizer():
    labels = tokenizer(TEXTS)
print(one, many, labels, tokenizer.additional_special_tokens)
