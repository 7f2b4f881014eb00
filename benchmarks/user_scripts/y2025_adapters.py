from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from peft.utils.other import fsdp_auto_wrap_policy
from toy import MODEL
from transformers import AutoModelForCausalLM

config = LoraConfig(r=2, target_modules=["q_proj"], lora_bias=False, trainable_token_indices=None)
model = get_peft_model(AutoModelForCausalLM.from_pretrained(MODEL), config)
model.add_adapter("second", config)
model.set_adapter("second")
print(sum(isinstance(each, LoraLayer) for each in model.modules()), fsdp_auto_wrap_policy)
print(model.get_model_status())
