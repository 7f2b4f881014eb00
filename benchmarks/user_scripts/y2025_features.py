from datasets import Dataset, Features, List, Value

features = Features({"ids": List(Value("int32"))})
rows = Dataset.from_dict({"ids": [[1, 2], [3]]}, features=features)
print(rows.repeat(2).batch(batch_size=2)[0])
