"""The data that the scripts share. `tiny` is a checkpoint in the working folder."""

from datasets import Dataset

MODEL = "tiny"
TEXTS = ["the kettle is warm", "the kettle is cold", "the tea is warm", "the tea is cold"]


def texts():
    return Dataset.from_dict({"text": TEXTS})


def token_rows():
    return [{"input_ids": [3 + i, 5, 6, 7], "labels": [3 + i, 5, 6, 7]} for i in range(4)]


def pairs():
    return Dataset.from_dict(
        {"prompt": ["the tea is"] * 4, "chosen": [" warm"] * 4, "rejected": [" cold"] * 4}
    )
