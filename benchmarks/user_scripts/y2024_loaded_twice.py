from toy import MODEL
from transformers import AutoModelForCausalLM, GenerationConfig


def load(**options):
    return AutoModelForCausalLM.from_pretrained(MODEL, **options)


model = load(use_flash_attention_2=False)
model.generation_config = GenerationConfig(max_new_tokens=2, pad_token_id=0)
model.gradient_checkpointing_enable(gradient_checkpointing_kwargs={"use_reentrant": False})
model.resize_token_embeddings(12, mean_resizing=False)
model.save_pretrained("out", safe_serialization=True)
