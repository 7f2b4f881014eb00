from toy import MODEL
from transformers import AutoModelForCausalLM
from transformers.deepspeed import is_deepspeed_zero3_enabled
from transformers.pytorch_utils import ALL_LAYERNORM_LAYERS
from transformers.trainer_pt_utils import get_parameter_names

model = AutoModelForCausalLM.from_pretrained(
    MODEL, low_cpu_mem_usage=not is_deepspeed_zero3_enabled()
)
print(get_parameter_names(model, ALL_LAYERNORM_LAYERS))
