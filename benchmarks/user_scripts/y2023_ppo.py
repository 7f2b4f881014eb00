from toy import MODEL
from trl import AutoModelForCausalLMWithValueHead, PPOConfig
from trl.core import LengthSampler

config = PPOConfig(model_name=MODEL, learning_rate=1e-5, batch_size=2, mini_batch_size=1)
model = AutoModelForCausalLMWithValueHead.from_pretrained(config.model_name)
print(LengthSampler(2, 4)(), config.ppo_epochs)
