import numpy as np
from datasets import Dataset, disable_progress_bar
from transformers.file_utils import is_torch_available
from transformers.trainer_utils import get_last_checkpoint
from transformers.utils import is_torch_tpu_available

disable_progress_bar()
best = np.Inf
rows = Dataset.from_dict({"loss": [1.0, 0.5]})
print(min(best, *rows["loss"]), is_torch_available(), is_torch_tpu_available())
print(get_last_checkpoint("."))
