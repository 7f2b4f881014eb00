import datasets
import huggingface_hub as hub
from toy import texts

datasets.set_caching_enabled(False)
print("logged in:", hub.HfFolder.get_token() is not None)
rows = texts().map(lambda row: {"length": len(row["text"])})
print(rows.train_test_split(test_size=0.5, seed=0))
