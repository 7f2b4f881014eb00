from toy import MODEL, TEXTS
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import DataCollatorForCompletionOnlyLM, setup_chat_format

model = AutoModelForCausalLM.from_pretrained(MODEL)
tokenizer = AutoTokenizer.from_pretrained(MODEL)
tokenizer.chat_template = None
model, tokenizer = setup_chat_format(model, tokenizer)
collator = DataCollatorForCompletionOnlyLM(response_template="is", tokenizer=tokenizer)
print(collator([tokenizer(text) for text in TEXTS]))
