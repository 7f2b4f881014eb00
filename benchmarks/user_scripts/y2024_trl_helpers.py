from toy import MODEL
from trl import ModelConfig, get_peft_config, get_quantization_config
from trl.trainer import ConstantLengthDataset
from trl.trainer.utils import pad

config = ModelConfig(model_name_or_path=MODEL, use_peft=True, torch_dtype="float32")
print(get_peft_config(config), get_quantization_config(config), ConstantLengthDataset, pad)
