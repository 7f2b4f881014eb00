from toy import MODEL, TEXTS
from transformers import AutoTokenizer, DataCollatorForSeq2Seq, Seq2SeqTrainingArguments

tokenizer = AutoTokenizer.from_pretrained(MODEL)
collator = DataCollatorForSeq2Seq(tokenizer, label_pad_token_id=-100, pad_to_multiple_of=8)
arguments = Seq2SeqTrainingArguments(
    "out",
    eval_strategy="epoch",
    predict_with_generate=True,
    warmup_ratio=0.1,
    logging_dir="logs",
    save_safetensors=True,
    report_to=[],
)
print(collator([{**tokenizer(text), "labels": [3]} for text in TEXTS]), arguments.n_gpu)
