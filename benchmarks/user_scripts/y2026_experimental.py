from toy import MODEL
from transformers import AutoModelForImageTextToText, PreTrainedConfig
from trl.experimental.cpo import CPOConfig

print(AutoModelForImageTextToText, PreTrainedConfig.get_config_dict(MODEL)[0]["model_type"])
print(CPOConfig(output_dir="out", bf16=False, report_to="none").beta)
