import peft
import torch
from toy import MODEL
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_pretrained(MODEL, torch_dtype=torch.float32)
config = peft.LoraConfig(
    r=2,
    target_modules="all-linear",
    use_dora=True,
    use_rslora=True,
    task_type=peft.TaskType.CAUSAL_LM,
)
model = peft.get_peft_model(model, config, autocast_adapter_dtype=False)
model.print_trainable_parameters()
model.save_pretrained("adapter")
base = AutoModelForCausalLM.from_pretrained(MODEL)
peft.PeftModel.from_pretrained(base, "adapter", low_cpu_mem_usage=False).merge_and_unload()
